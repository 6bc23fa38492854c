"""One worker thread's turn at a checker's queue."""

import logging
import time

from checkers.claiming import Claim, claim
from checkers.reporting import report
from checkers.secrets import Secrets
from checkers.types.base import CheckError, Result

# A busy checker gives its thread back after this long, so that others get their turn.
TURN_SECONDS = 2

logger = logging.getLogger(__name__)


def work_on(space_id: int, checker_id: int) -> None:
    turn_ends = time.monotonic() + TURN_SECONDS
    while time.monotonic() < turn_ends and (claimed := claim(space_id, checker_id)):
        if claimed.jobs:
            report(claimed, ask(claimed))


def ask(claimed: Claim) -> list[Result]:
    jobs = claimed.jobs
    secrets = Secrets(claimed.checker.space.secret_names)
    try:
        return claimed.definition.check([job.question for job in jobs], secrets.get)
    except CheckError as error:
        return [error] * len(jobs)
    except Exception as error:
        # The job backs off like any other failure, so that it can't block the rest.
        logger.exception("The checker %s crashed", claimed.checker.name)
        crash = CheckError(f"The checker crashed ({type(error).__name__}). See the worker's log.")
        return [crash] * len(jobs)
