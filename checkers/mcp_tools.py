"""The MCP tools by which agents do rechecks."""

from checkers import lending
from knowledge.accounts.actors import Actor, Scope
from knowledge.mcp.tool import Tool
from knowledge.mcp.tools import brief
from knowledge.rules.values import Json


def claim_rechecks(actor: Actor, arguments: lending.Wanted) -> Json:
    """Take facts that are waiting for an agent to check them. For each, follow its `instructions`,
    ask the real source and not this store, and call `report_recheck` before its lease ends."""
    return {"items": lending.claim_jobs(actor, arguments)}


def report_recheck(actor: Actor, arguments: lending.Finding) -> Json:
    """Say what you found for one claimed recheck. If you couldn't find out, the result is `error`,
    and never `confirmed`."""
    return brief(lending.report_job(actor, arguments))


TOOLS = [Tool(Scope.WRITE, each) for each in (claim_rechecks, report_recheck)]
