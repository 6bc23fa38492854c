from tests.support.mcp_client import connected, over_http

WATCH_THE_NETWORK = """
import os, sys

def note(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        place = arguments[1] if event == "socket.connect" else arguments
        with open(os.environ["DIALLED"], "a") as log:
            print(place[0] if isinstance(place, tuple) else "127.0.0.1", file=log)

sys.addaudithook(note)
"""


def test_nothing_phones_home(installation, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCH_THE_NETWORK)
    installation.env |= {"PYTHONPATH": str(tmp_path), "DIALLED": str(tmp_path / "dialled")}
    installation.serve(demo=True)
    agent = installation.agent()
    with connected(over_http(installation, agent.token)) as mcp:
        mcp.call("remember", text="We ship on Mondays")
        assert "Mondays" in mcp.call("context", query="shipping")["text"]
    assert set((tmp_path / "dialled").read_text().split()) == {"127.0.0.1"}
