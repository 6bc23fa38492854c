import json
import sys

import pytest

from knowledge.errors import InvalidError
from tests.support.agent import ago, on
from tests.support.checking import Bench, is_unlocked
from tests.support.programs import until


@pytest.fixture
def bench(admin, clock):
    return Bench(admin, type="command")


def python(code, *arguments):
    return [sys.executable, "-c", f"import fcntl, json, os, signal, sys\n{code}", *arguments]


def prints(text):
    return ["printf", "%s", text]


@pytest.mark.parametrize(
    ("printed", "output", "held", "expected"),
    [
        ('{"value": 8}', "result", 8, ("confirmed", 8)),
        ('{"value": "8"}', "result", 8, ("changed", "8")),
        ('{"absent": true}', "result", 8, ("changed", None)),
        ('{"refuted": "Withdrawn."}', "result", 8, ("refuted", None)),
        ('{"refuted": "no"}', "json", 8, ("changed", {"refuted": "no"})),
        ("1.10\n", "text", "1.9", ("changed", "1.10")),
        ("8\n", "text", 8, ("confirmed", 8)),
    ],
)
def test_what_a_command_can_say(bench, printed, output, held, expected):
    assert bench.define(command=prints(printed), output=output).check(held)[:2] == expected


def test_age_counts_from_the_date_that_it_prints(bench):
    bench.define(command=prints(json.dumps({"value": 1, "observed_at": ago("10m")})))
    bench.check(key="k")
    assert bench.admin.read("k")["checked_at"] == ago("10m")


def test_the_fact_arrives_on_standard_input(bench):
    bench.admin.write("rate", 3, observed_at=ago("3h"))
    bench.define(command=["cat"], output="json")
    assert bench.check(7, "k", {"kg": 5}, inputs=on("rate")).value == {
        "subject": "",
        "entity": "e",
        "key": "k",
        "value": 7,
        "args": {"kg": 5},
        "inputs": [{"subject": "", "entity": "e", "key": "rate", "value": 3}],
    }


def test_a_large_fact_need_not_be_read(bench):
    assert bench.define(command=prints('{"value": 1}')).check("x" * 200_000).value == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["true"], "printed nothing"),
        (prints("Please sign in"), "isn't JSON"),
        (prints("8"), "output: json"),
        (prints('{"absent": false}'), "must print"),
        (prints('{"value": 1, "observd_at": "2020-01-01"}'), "must print"),
        (prints('{"value": 1, "observed_at": "soon"}'), "date"),
        (python("print('{\"value\": 1}'); sys.exit('no disk')"), "status 1. It said: no disk"),
        (python("sys.exit('noise\\n' * 50_000 + 'the cause')"), "noise the cause"),
        (python("os.kill(os.getpid(), 9)"), "signal 9"),
        (["yes"], "8 MiB"),
    ],
)
def test_a_failure_is_never_a_value(bench, command, cause):
    assert cause in bench.define(command=command).error()
    assert not bench.is_outage()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": ["/no/such/program"]}, "/no/such/program: No such file"),
        ({"command": ["true"], "directory": "/no/such/place"}, "/no/such/place"),
        ({"command": prints('{"source_down": "The VPN is off."}')}, "The VPN is off."),
    ],
)
def test_what_would_fail_every_fact_is_an_outage(bench, settings, cause):
    assert cause in bench.define(**settings).error()
    assert bench.is_outage()


def test_a_placeholder_is_one_argument_and_never_an_option(bench):
    echo, key = "print(json.dumps(sys.argv[1:]))", "a b; $(echo c) '{entity}'"
    bench.define(command=python(echo, "{key}", "--of={entity}"), output="json")
    assert bench.check(key=key, entity="-e").value == [key, "--of=-e"]
    assert "option" in bench.error(key="--help")
    bench.define(command=python(echo, "x", "--", "{key}"), output="json")
    assert bench.check(key="-v").value == ["x", "--", "-v"]


def test_the_environment_has_only_what_is_listed(bench, monkeypatch):
    for name in ("DATABASE_URL", "STILLTRUE_SECRET_KEY", "UNLISTED", "KEY"):
        monkeypatch.setenv(name, "hunter2")
    env = {"TOKEN": "{secret.KEY}", "MODE": "typed-out"}
    holders = "print(json.dumps([n for n, v in os.environ.items() if v == 'hunter2']))"
    bench.define(["KEY"], command=python(holders), env=env, output="json")
    assert bench.check().value == ["TOKEN"]
    assert bench.shown()["env"] == {"TOKEN": "{secret.KEY}", "MODE": "(hidden)"}

    bench.define(["KEY"], command=python("sys.exit('Bad ' + os.environ['TOKEN'])"), env=env)
    assert bench.error().endswith("Bad (hidden)")
    assert bench.trial()[1].strip() == "Bad (hidden)"


@pytest.mark.parametrize(
    ("then", "cause"),
    [
        ("os.fork(); signal.pause()", "The command was still running"),
        ("os.fork() or signal.pause()", "Something that the command started"),
        ("os.fork() or (os.close(1), os.close(2), signal.pause())", ""),
    ],
    ids=["both hang", "the child holds the pipe", "the child lets go of it"],
)
def test_nothing_that_it_forks_is_left_running(bench, tmp_path, then, cause):
    code = (
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "fcntl.flock(lock := open('lock', 'w'), fcntl.LOCK_EX)\n"
        f"print(1, flush=True); {then}"
    )
    bench.define(command=python(code), output="json", directory=str(tmp_path), timeout="2s")
    checked = bench.check()
    assert (checked.value, cause in checked.error) == ("before" if cause else 1, True)
    assert until(lambda: is_unlocked(tmp_path / "lock"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": "ls -l"}, "list"),
        ({"command": []}, "at least 1"),
        ({"command": ["/opt/{key}"]}, "part of the program"),
        ({"command": ["sh", "-c", "echo {key}"]}, "part of the program"),
        ({"command": ["/usr/bin/python3", "{key}"]}, "part of the program"),
        ({"command": ["ls", "--{key}"]}, "option's name"),
        ({"command": ["curl", "{secret.KEY}"]}, "in env"),
        ({"command": ["ls"], "env": {"PATH": "{key}"}}, "only placeholder"),
        ({"command": ["ls"], "env": {"A=B": ""}}, "name a variable"),
        ({"command": ["ls"], "env": {"A": "{secret.KEY}"}}, "under secrets"),
    ],
)
def test_a_bad_definition_is_refused(bench, settings, cause):
    with pytest.raises(InvalidError, match=cause):
        bench.define(**settings)


def test_the_api_refuses_it_and_names_the_policy_file(admin):
    assert "policy file" in admin.checker("c", 403, type="command", command=["true"])["detail"]
