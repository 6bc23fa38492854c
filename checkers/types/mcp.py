"""The `mcp` checker: call a tool on an MCP server, and select the value from its result."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, JsonValue, StrictBool, field_validator, model_validator

from checkers import placeholders
from checkers.comparing import as_set, like_held
from checkers.endpoints import Headers, Url, fill_headers, fill_url
from checkers.environments import Variables, environment
from checkers.interface import CheckError, CheckerType, Context, Found, Question, Result
from checkers.selecting import Document, require_valid
from knowledge.fields import Note, Part

if TYPE_CHECKING:
    from mcp.types import CallToolResult


class McpChecker(CheckerType):
    type: Literal["mcp"]
    url: Url | None = None
    """The server's Streamable HTTP endpoint, such as https://example.com/mcp."""
    headers: Headers = {}
    """Sent with each request. Write a key as {secret.NAME}."""
    command: list[Note] | None = Field(default=None, min_length=1, fail_fast=True)
    """In place of a URL: a stdio server's program and arguments. Only in the policy file."""
    env: Variables = {}
    """Environment variables for a stdio server. Write a key as {secret.NAME}."""
    directory: Note | None = None
    """Where a stdio server runs."""
    tool: Part | None = None
    """The tool to call for every fact."""
    arguments: dict[str, JsonValue] = Field(default={}, fail_fast=True)
    """That tool's arguments. Text that is exactly one placeholder keeps its value's JSON type."""
    tools: list[Part] = Field(default=[], fail_fast=True)
    """In place of one tool: those that a saved result may name, with arguments of its own. List
    only tools that change nothing."""
    select: Note | None = None
    """JSONPath into the result. Without it, the whole result is the value."""
    unordered: StrictBool = False
    """The value is a list whose order and repeats don't matter."""

    @field_validator("select")
    @classmethod
    def _compiles(cls, select: str | None) -> str | None:
        if select is not None:
            require_valid("select", select)
        return select

    @model_validator(mode="after")
    def _one_server_and_known_tools(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("Give either a url or a command.")
        if self.headers if self.command else self.env or self.directory:
            raise ValueError("headers go with a url; env and directory go with a command.")
        if (self.tool is None) == (not self.tools):
            raise ValueError("Give either one tool, or the tools that a saved result may name.")
        if self.tools and self.arguments:
            raise ValueError("With tools, each saved result has its own arguments. Remove these.")
        if placeholders.names_in(" ".join([self.tool or "", *self.tools, *(self.command or [])])):
            raise ValueError(
                "A placeholder can't be part of a tool's name or a server's command. Put it in "
                "arguments, or a secret in env."
            )
        return self

    @classmethod
    def policy_file_only(cls, settings: dict[str, Any]) -> bool:
        return settings.get("command") is not None

    def shared_by(self) -> set[str] | None:
        return placeholders.shared_by(self._request + ("{args.tool}" if self.tools else ""))

    def secret_names(self) -> set[str]:
        return placeholders.secrets_in(self._request)

    def shown(self) -> dict[str, Any]:
        masked = {name: placeholders.masked(getattr(self, name)) for name in ("headers", "env")}
        return super().shown() | masked

    def check(self, questions: Sequence[Question], context: Context) -> list[Result]:
        refusals = [self._refusal(question.args) for question in questions]
        if all(refusals):
            return [refusal for refusal in refusals if refusal]
        result = self._call(questions[refusals.index(None)], context)
        context.saw(result.model_dump_json(by_alias=True, exclude_unset=True, indent=2))
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            raise CheckError(f"The tool reported an error: {text or 'it gave no reason.'}")
        structured = result.structured_content
        if structured is None and not text.strip():
            raise CheckError("The tool's result has neither text nor structured content.")
        document = Document((text if structured is None else json.dumps(structured)).encode())
        return [
            refusal or self._answer(question, document, text, structured)
            for question, refusal in zip(questions, refusals, strict=True)
        ]

    @property
    def _request(self) -> str:
        texts = [*self.headers.values(), *self.env.values()]
        return " ".join([self.url or "", json.dumps(self.arguments), *texts])

    def _refusal(self, args: dict[str, Any]) -> CheckError | None:
        """An agent chooses `args`, so they decide the tool only among those that are listed."""
        if self.tool is not None:
            # The result of our own call would replace that of a different one.
            if "tool" in args and "args.tool" not in placeholders.names_in(self._request):
                return CheckError(
                    f"This checker only calls {self.tool}, with its own arguments. To run a saved "
                    "call again, name a checker that lists its tool under tools."
                )
        elif args.get("tool") not in self.tools or not isinstance(args.get("arguments", {}), dict):
            return CheckError(
                'Save this fact with the args {"tool": ..., "arguments": {...}}. The tools that '
                f"this checker allows are: {', '.join(self.tools)}."
            )
        return None

    def _call(self, question: Question, context: Context) -> CallToolResult:
        # The SDK takes most of a second to import, which saving a definition needn't wait for.
        from checkers.tool_servers.over_http import HttpLine
        from checkers.tool_servers.over_stdio import StdioLine
        from checkers.tool_servers.sessions import call_tool

        if self.tool is None:
            tool, arguments = question.args["tool"], question.args.get("arguments", {})
        else:
            tool, arguments = self.tool, placeholders.fill_json(self.arguments, question, context)
        dial: partial[HttpLine] | partial[StdioLine]
        if self.command:
            env = environment(self.env, question, context)
            dial = partial(StdioLine, self.command, env, self.directory)
        else:
            url = fill_url(self.url or "", question, context)
            dial = partial(HttpLine, url, fill_headers(self.headers, question, context))
        return call_tool(repr(dial.args), dial, tool, arguments, self.timeout_seconds)

    def _answer(self, question: Question, document: Document, text: str, structured: Any) -> Result:
        held = question.value
        try:
            if self.select is not None:
                return Found(document.value("select", self.select, question, self.unordered))
            value = like_held(text, held) if structured is None else _unwrapped(structured, held)
            return Found(
                as_set(value, held) if self.unordered and isinstance(value, list) else value
            )
        except CheckError as error:
            return error


def _unwrapped(structured: Any, held: Any) -> Any:
    """Servers send a bare 8 as {"result": 8}, and an agent may have saved either."""
    return structured["result"] if _is_wrapper(structured) and not _is_wrapper(held) else structured


def _is_wrapper(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"result"}
