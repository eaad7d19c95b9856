"""The folder of a Harbor trial, which holds one run several times over.

    TRIAL/result.json
    TRIAL/agent/trajectory.json, or TRIAL/steps/NAME/agent/trajectory.json for each of several steps

Beside a trajectory is the agent's log in its own format, or a file for each model call.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from explorer.inputs import InputFile
from explorer.inputs.values import mapping, objects, word

_AGENT = re.compile(r"(?:(?P<trial>.*?)/)??(?:steps/(?P<step>[^/]+)/)?agent/[^/]+")
_EPISODE = re.compile(r"(?:^|/)agent/episode-\d+/")
_RESULTS = ("result.json", "results.json")
_OF_THE_JOB = (*_RESULTS, "config.json", "lock.json", "job.log")


def is_result(value: dict[str, Any]) -> bool:
    return "trial_name" in value and "verifier_result" in value


def place_of(trajectory: str) -> tuple[str, str | None]:
    """The folder of its trial, and the name of its step."""
    if found := _AGENT.fullmatch(trajectory):
        return found["trial"] or "", found["step"]
    return "/".join(trajectory.split("/")[:-2]), None


def step_names(result: dict[str, Any]) -> list[str | None]:
    return [word(step.get("step_name")) for step in objects(result.get("step_results"))]


def error_of(result: dict[str, Any]) -> str | None:
    for part in (result, *objects(result.get("step_results"))):
        if raised := mapping(part.get("exception_info")):
            return ": ".join(
                filter(None, map(word, map(raised.get, ("exception_type", "exception_message"))))
            )
    return None


def repeats(files: Sequence[InputFile], is_atif: Callable[[InputFile], bool]) -> list[InputFile]:
    """All else in the folder of a trial that has its trajectory, and the files of its job."""
    trajectories = [
        file for file in files if f"/{file.name}".endswith("/agent/trajectory.json") and is_atif(file)
    ]
    results = {
        file.name: _folder(file.name)
        for file in files
        if file.name.endswith(_RESULTS) and any(map(is_result, file.bare().objects))
    }
    if not (trajectories or results):
        return []
    agents = {_folder(file.name) for file in trajectories}
    trials = {place_of(file.name)[0] for file in trajectories}.intersection(results.values())
    jobs = {_folder(trial) for trial in results.values() if trial}
    scored = set(results.values())

    def is_repeat(file: InputFile) -> bool:
        above = _folders_above(file.name)
        if not agents.isdisjoint(above):
            return not is_atif(file)
        if episode := _EPISODE.search(file.name):
            return place_of(file.name[: episode.end() - 1])[0] in scored
        return not trials.isdisjoint(above) or (above[-1] in jobs and file.path.name in _OF_THE_JOB)

    return [file for file in files if file.name not in results and is_repeat(file)]


def _folder(name: str) -> str:
    return name.rpartition("/")[0]


def _folders_above(name: str) -> list[str]:
    """From the top down."""
    return ["", *(name[:at] for at, character in enumerate(name) if character == "/")]
