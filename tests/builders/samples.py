"""One small, clean file for every reader, as the JSON values that it holds."""

import io
import json
import zipfile

from explorer.formats.registry import FORMATS
from tests.builders import agent_logs, events, traces
from tests.builders.exports import as_jsonl, decisions_as_csv
from tests.builders.records import DIAMOND, case_of, hashed, snapshot
from tests.builders.sessions import SESSIONS

_RUN = traces.failing_run()
_RUN[2].result = "Café"
_AT = "2026-03-02T09:00:00Z"


def _agenthood(number):
    keys = {"member": "architect", "task": f"Café {number}", "decision": "Open", "outcome": "completed"}
    return {"id": str(number), "timestamp": _AT, "validFrom": _AT, "tags": ["shop"]} | keys


def _semantica(number):
    facts = {"scenario": f"Café {number}", "outcome": "approved", "reasoning": "It fits", "timestamp": _AT}
    return {"id": str(number), "type": "decision", "properties": facts | {"decision_maker": "desk"}}


_LINK = {"amendment": "link", "source": "tone", "target": "7", "type": "CAUSED", "timestamp": _AT}
_INVOICE = traces.invoice()
_INVOICE["trace_events"] = [{"type": "decision", "timestamp": _AT, "data": {"choice": "write"}}]

VALUES = {
    "records": [*hashed(*DIAMOND, DIAMOND[-1] | {"node_id": "7"}), _LINK],
    "agenthood": [
        _agenthood(1),
        _agenthood(2),
        {"edges": [{"source": "1", "target": "2", "relationshipType": "CAUSED"}]},
    ],
    "snapshot": [snapshot("1=Café", "2", edges=[("1", "2")], taken_at=_AT)],
    "event-log": events.stored(events.desk()),
    "semantica": [
        {
            "graph_id": "g",
            "nodes": [_semantica(1), _semantica(2)],
            "edges": [{"source_id": "1", "target_id": "2", "type": "CAUSED"}],
            "links": [],
        }
    ],
    "otlp": [traces.otlp(_RUN)],
    "agentflow": [traces.agentflow(_RUN) | {"spanId": "9"}],
    "execution-graph": [_INVOICE],
    "jaeger": [traces.jaeger(_RUN)],
    "openai-agents": traces.openai_agents(_RUN),
    "sdk-spans": traces.console(_RUN),
    "langfuse": [traces.langfuse(_RUN)],
    "langsmith": traces.langsmith(_RUN),
    "chat": [traces.chat(_RUN, task_id="4", trial="1")],
    "claude-code": agent_logs.claude_code(ask="Café"),
    "codex": agent_logs.codex(),
    "completion-log": agent_logs.completion_logs(),
    "mini-swe-agent": [agent_logs.mini_swe_agent()],
    "swe-agent": [agent_logs.swe_agent()],
    "tau2": [agent_logs.tau2()],
    "atif": [agent_logs.atif()],
    "google-adk": [agent_logs.adk()],
    "openhands": [
        {"instance_id": "a", "history": agent_logs.openhands()},
        {"instance_id": "b", "history": agent_logs.openhands_1()},
    ],
    "inspect": [agent_logs.inspect_log()],
    "mlflow": [{"info": {"trace_id": "tr-1"}, "data": {"spans": traces.console(_RUN)}}],
    "opa": [
        agent_logs.opa_event(1, result=True),
        agent_logs.opa_event(2, result={"allow": False, "why": "Café"}),
    ],
    **SESSIONS,
    "exported-case": [json.loads(line) for line in as_jsonl(case_of(*DIAMOND)).splitlines()],
}


def as_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


TEXTS = {name: as_lines(values) for name, values in VALUES.items()}
TEXTS["csv"] = decisions_as_csv(case_of(*DIAMOND)).decode("utf-8-sig").replace("\r\n", "\n")
assert TEXTS.keys() == {each.name for each in FORMATS if not each.take}, "Add a sample of the new format."


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
