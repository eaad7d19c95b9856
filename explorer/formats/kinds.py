"""The kinds of graph. Where two have something to say of the same question, the earlier one says it."""

from explorer.event_logs import kind as event_logs
from explorer.records import kind as records
from explorer.traces import kind as traces

KINDS = (records.KIND, event_logs.KIND, traces.KIND)
