"""A LangGraph agent with memories that age. Only the line that makes the store is new."""

from typing import NotRequired, TypedDict

from langgraph.config import get_store
from langgraph.graph import START, StateGraph

from stilltrue_client.langgraph import StilltrueStore


class Turn(TypedDict):
    user: str
    message: str
    recalled: NotRequired[list[str]]


def respond(state: Turn) -> dict[str, list[str]]:
    store, memories = get_store(), ("memories", state["user"])
    found = store.search(memories, query=state["message"], limit=1)
    if not state["message"].endswith("?"):
        store.put(memories, state["message"], {"text": state["message"]})
    return {"recalled": [item.value["text"] for item in found]}


store = StilltrueStore(kind="preference")  # In place of InMemoryStore().
agent = StateGraph(Turn).add_node(respond).add_edge(START, "respond").compile(store=store)

agent.invoke({"user": "u17", "message": "Window seats, please"})
agent.invoke({"user": "u17", "message": "I drink green tea"})
print(agent.invoke({"user": "u17", "message": "What do I drink?"})["recalled"])
