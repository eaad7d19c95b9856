"""Has each maker's own package write a log into a folder. It runs in .venv/makers, with scripted models."""

import json
import os
import sys
from pathlib import Path

ASK = "Count the rows of harvest-2291.csv."


def count_rows(path: str) -> str:
    """Count a file's rows.

    Args:
        path: The file.
    """
    if "2291" not in path:
        raise FileNotFoundError(2, "No such file", path)
    return "212"


def inspect_logs(folder):
    from inspect_ai import Task, eval
    from inspect_ai.agent import handoff, react
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import includes
    from inspect_ai.tool import ToolDef

    async def count(path: str) -> str:
        return count_rows(path)

    def script(messages, tools, *_):
        results = sum(message.role == "tool" for message in messages)
        if any(tool.name == "count_rows" for tool in tools):
            paths = {1: "harvest.csv", 2: "harvest-2291.csv"}
            call = (
                ("count_rows", {"path": paths[results]})
                if results in paths
                else ("submit", {"answer": "212"})
            )
        else:
            call = ("submit", {"answer": "212"}) if results else ("transfer_to_clerk", {})
        output = ModelOutput.for_tool_call("mockllm/model", *call)
        output.usage = ModelUsage(input_tokens=9, output_tokens=1, total_tokens=10)
        return output

    tool = ToolDef(count, "count_rows", "Count a file's rows.", {"path": "The file."})
    for kind in ("eval", "json"):
        clerk = react(name="clerk", description="Counts.", tools=[tool])
        samples = [Sample(ASK, target="212", id="rows"), Sample(ASK, target="213", id="wrong")]
        task = Task(
            samples,
            solver=react(name="desk", tools=[handoff(clerk)]),
            scorer=includes(),
            epochs=2,
            name="farm",
        )
        model = get_model("mockllm/model", custom_outputs=script)
        eval(task, model, log_dir=str(folder / kind), log_format=kind, display="none")


def mlflow_trace(folder):
    import mlflow
    from mlflow.entities.trace_location import MlflowExperimentLocation
    from mlflow.tracing.export.mlflow_v3 import MlflowV3SpanExporter
    from mlflow.tracing.trace_manager import InMemoryTraceManager

    def export(_, spans):
        for span in (span for span in spans if span.parent is None):
            trace = InMemoryTraceManager.get_instance().pop_trace(span.context.trace_id).trace
            (folder / "trace.json").write_text(trace.to_json())

    MlflowV3SpanExporter.export = export
    mlflow.tracing.set_destination(MlflowExperimentLocation("1"))
    tool = mlflow.trace(count_rows, span_type="TOOL")

    @mlflow.trace(span_type="AGENT")
    def clerk(question):
        try:
            return tool("harvest.csv")
        except OSError:
            return tool("harvest-2291.csv")

    mlflow.trace(lambda question: clerk(question), name="desk", span_type="AGENT")(ASK)
    mlflow.flush_trace_async_logging()


def _messages():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    broken = {"id": "c1", "name": "count_rows", "args": '{"path": ', "error": "Not JSON"}
    return [
        HumanMessage(ASK),
        AIMessage("", invalid_tool_calls=[broken]),
        ToolMessage("Unreadable.", tool_call_id="c1", status="error"),
        AIMessage("", tool_calls=[{"id": "c2", "name": "count_rows", "args": {"path": "harvest-2291.csv"}}]),
        ToolMessage("212", tool_call_id="c2"),
    ]


def langchain_messages(folder):
    from langchain_core.load import dumpd
    from langchain_core.messages import messages_to_dict

    (folder / "to_dict.json").write_text(json.dumps(messages_to_dict(_messages())))
    (folder / "dumpd.json").write_text(json.dumps(dumpd(_messages())))


def langgraph_runs(folder):
    """A desk that jumps to a node, whose tool runs a second graph, whose own tool waits for a person."""
    from langchain_core.language_models.fake_chat_models import FakeListChatModel
    from langchain_core.tools import tool
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import Command, interrupt

    def graph(first, **nodes):
        built = StateGraph(MessagesState)
        for name, node in nodes.items():
            built.add_node(name, node)
        return built.add_edge(START, first)

    model = FakeListChatModel(responses=["212"])
    clerk = graph("think", think=lambda state: {"messages": [model.invoke(state["messages"])]}).compile(
        name="clerk"
    )

    @tool
    def ask_clerk(question: str) -> str:
        """Ask."""
        return clerk.invoke({"messages": [("user", question)]})["messages"][-1].content

    @tool
    def pay(amount: int) -> str:
        """Pay."""
        return interrupt("Sure?")

    def calling(which, given, then=()):
        call = {"type": "tool_call", "id": f"call-{which.name}", "name": which.name, "args": given}
        return lambda _: Command(update={"messages": [which.invoke(call)]}, goto=then)

    nodes = {"work": calling(ask_clerk, {"question": ASK}, "settle"), "settle": calling(pay, {"amount": 40})}
    desk = graph("work", **nodes).compile(checkpointer=InMemorySaver())
    runs = RunCollectorCallbackHandler()
    for given in ({"messages": [("user", ASK)]}, Command(resume="yes")):
        desk.invoke(given, {"callbacks": [runs], "configurable": {"thread_id": "1"}})

    from langsmith._internal._serde import dumps_json

    def flat(run):
        return [run.dict(exclude={"child_runs"}), *(each for child in run.child_runs for each in flat(child))]

    (folder / "runs.json").write_bytes(dumps_json([each for run in runs.traced_runs for each in flat(run)]))


def pydantic_ai_spans(folder):
    """The approval comes in a second run, and so in a second trace. It is saved as protobuf."""
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.test import TestModel

    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    agent = Agent(TestModel(), name="desk", output_type=[str, DeferredToolRequests])

    @agent.tool
    def pay(context: RunContext, amount: int) -> str:
        if not context.tool_call_approved:
            raise ApprovalRequired
        return "Paid."

    first = agent.run_sync(ASK)
    approvals = {call.tool_call_id: True for call in first.output.approvals}
    agent.run_sync(
        message_history=first.all_messages(), deferred_tool_results=DeferredToolResults(approvals=approvals)
    )
    (folder / "spans.pb").write_bytes(encode_spans(spans.get_finished_spans()).SerializeToString())


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    globals()[sys.argv[1]](Path(sys.argv[2]))
