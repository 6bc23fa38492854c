"""A LangGraph store on Stilltrue. Needs the extra: pip install "stilltrue-client[langgraph]"."""

from stilltrue_client.langgraph.items import AgedItem
from stilltrue_client.langgraph.store import StilltrueStore

__all__ = ["AgedItem", "StilltrueStore"]
