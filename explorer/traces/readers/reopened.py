"""A step's span again, from the JSON that the step kept. Prompts are large, and stay text until then."""

from msgspec.structs import replace

from explorer.inputs import InputFile, Keys, Reading
from explorer.inputs.values import mapping, objects, parsed
from explorer.traces.spans.span import Span
from explorer.traces.steps import Step
from explorer.traces.trace_file import TraceFile
from . import inspect_logs, otlp
from .registry import TRACES


def reopened(step: Step) -> Span | None:
    """It is told by its own keys, since an export does not say which reader a step came from."""
    if step.message is not None:
        return inspect_logs.model_span("", replace(step))
    value = mapping(parsed(step.raw))
    # What is wrong with it was reported when the file was read.
    source = TraceFile(InputFile(step.file, b""), Reading(), Keys(""), "")
    span = next(filter(None, (reader.reopen(source, value) for reader in TRACES)), None)
    if span and step.logs:
        span.events = [*span.events, *(otlp.event_of(source, 0, each) for each in objects(parsed(step.logs)))]
    return span
