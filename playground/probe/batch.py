"""A suite's requests through Gemini's Batch API. The jobs are remembered on disk, so that the user can leave."""

import json
from collections import defaultdict
from collections.abc import Iterator

import httpx2

from playground.apis import DEFAULT_API
from playground.backends.connection import DEVELOPER_URL, Connection
from playground.core.endings import ending_of
from playground.core.kinds import Service
from playground.core.models import bare
from playground.core.steps import Reply
from playground.core.values import Json, JsonObject, as_count, as_list, as_object, as_text, parse_json
from playground.core.wording import clip, count
from playground.dialects import with_reading
from playground.errors import InputError
from playground.host.files import append_line, read_lines
from playground.host.secrets import scrub
from playground.probe.runs import is_failure
from playground.probe.suite_run import SuiteRun

_LARGEST_JOB = 19_000_000  # the API takes 20 MB of inline requests
_ENDED = ("SUCCEEDED", "PARTIALLY_SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
_GRPC_CODES = {
    1: ("CANCELLED", 499),
    2: ("UNKNOWN", 500),
    3: ("INVALID_ARGUMENT", 400),
    4: ("DEADLINE_EXCEEDED", 504),
    5: ("NOT_FOUND", 404),
    6: ("ALREADY_EXISTS", 409),
    7: ("PERMISSION_DENIED", 403),
    8: ("RESOURCE_EXHAUSTED", 429),
    9: ("FAILED_PRECONDITION", 400),
    10: ("ABORTED", 409),
    11: ("OUT_OF_RANGE", 400),
    12: ("UNIMPLEMENTED", 501),
    13: ("INTERNAL", 500),
    14: ("UNAVAILABLE", 503),
    15: ("DATA_LOSS", 500),
    16: ("UNAUTHENTICATED", 401),
}


class Batch:
    def __init__(self, run: SuiteRun, connection: Connection) -> None:
        is_developer_api = connection.backend is Service.DEVELOPER and all(
            due.request.api == DEFAULT_API for _, due in run.due
        )
        if not is_developer_api or not connection.key:
            raise InputError("--batch works only with generateContent on the Developer API.")
        self._run, self._key = run, connection.key
        self._url = f"{connection.base_url or DEVELOPER_URL}/v1beta"
        self._record = run.journal.path.with_suffix(".batches")

    @property
    def names(self) -> list[str]:
        """The names of the jobs that have been submitted, and not yet collected."""
        return [*filter(None, map(as_text, read_lines(self._record)))]

    @property
    def notice(self) -> str:
        due = self._run.due
        requests = f"{count(len(due), 'request')} for {self._run.suite.destination}"
        later = sum(run.most_requests_left - 1 for run, _ in due)
        rounds = f" Each later step of a whole run is another batch, with at most {count(later, 'request')} in all."
        return (
            f"This submits {requests} to the Batch API, which has no free tier.{rounds if later else ''} No tool runs."
        )

    def forget(self) -> None:
        self._record.unlink(missing_ok=True)

    async def submit(self) -> None:
        for model, entries in self._jobs():
            batch = {"displayName": "playground probe", "inputConfig": {"requests": {"requests": entries}}}
            job = await self._create(model, batch)
            append_line(self._record, as_text(job.get("name")))  # at once, since creating it twice makes two jobs
            self._run.sampler.sent += len(entries)

    def _jobs(self) -> Iterator[tuple[str, list[Json]]]:
        by_model = defaultdict[str, list[Json]](list)
        for number, (_, (key, request)) in enumerate(self._run.due):
            by_model[request.model].append({"request": request.body, "metadata": {"key": f"{key}-{number}"}})
        for model, entries in by_model.items():
            start, size = 0, 0
            for end, entry in enumerate(entries):
                if (size := size + (length := len(json.dumps(entry)) + 2)) > _LARGEST_JOB and end > start:
                    yield model, entries[start:end]
                    start, size = end, length
            yield model, entries[start:]

    async def collect(self) -> bool:
        """Give the runs their replies if every job has ended. Returns whether whole runs need another round."""
        jobs = {name: await self._poll(name) for name in self.names}
        states = {name: _state_of(job) for name, job in jobs.items()}
        going = [f"{name} is {state.lower() or 'pending'}" for name, state in states.items() if state not in _ENDED]
        if going:
            advice = "It may take up to a day. Run the same command again for the report."
            self._run.waiting, self._run.batches = f"{', '.join(going)}. {advice}", self.names
            return False
        wanted, failures = defaultdict(list), []
        for run, due in self._run.due:
            wanted[due.key].append(run)
        for result in (as_object(each) for job in jobs.values() for each in _results(job)):
            # Results may come in any order, and the suite may have changed since.
            key = as_text(as_object(result.get("metadata")).get("key")).partition("-")[0]
            if wanted[key]:
                self._run.keep(wanted[key].pop(), reply := _reply_in(result))
                failures += [(key, reply)] if is_failure(reply) else []
        self.forget()
        if missing := sum(map(len, wanted.values())):
            ended = " ".join(_ending(name, job) for name, job in jobs.items())
            self._run.stopped = f"The batch gave no result for {count(missing, 'request')}. {ended}"
            return False
        if not self._run.due:
            self._run.journal.clear()
            return False
        for key, reply in failures:  # or every later round would send them again
            self._run.journal.keep(key, reply)
        return True

    async def _create(self, model: str, batch: JsonObject) -> JsonObject:
        reply = await self._call("POST", f"models/{bare(model)}:batchGenerateContent", {"batch": batch})
        if not _is_sound(reply):
            ending = ending_of(reply)
            doubt = " The job may have been made all the same, so look for it before you submit again."
            raise InputError(
                f"the batch was not submitted. {ending.why} {ending.move}{doubt if reply.fault == 'dropped' else ''}"
            )
        return as_object(reply.body)

    async def _poll(self, name: str) -> JsonObject:
        reply = await self._call("GET", name)
        if reply.status == 404:
            raise InputError(
                f"the Batch API does not know {name}. Use the key that made it, or forget it with --fresh."
            )
        if not _is_sound(reply):
            raise InputError(
                f"the state of {name} could not be read. {ending_of(reply).why.rstrip('.')}. "
                "The job is not affected, and is still remembered: run the same command again later."
            )
        return as_object(reply.body)

    async def _call(self, method: str, path: str, body: Json = None) -> Reply:
        try:
            async with httpx2.AsyncClient(headers={"x-goog-api-key": self._key.reveal()}, timeout=300) as client:
                response = await client.request(method, f"{self._url}/{path}", json=body)
        except (httpx2.ConnectError, httpx2.InvalidURL) as error:
            return Reply(status=0, fault="unreachable", fault_detail=scrub(str(error)))
        except httpx2.HTTPError as error:
            return Reply(status=0, fault="dropped", fault_detail=scrub(str(error)))
        text = scrub(response.text)
        try:
            return with_reading(Reply(status=response.status_code, body=parse_json(text)))
        except InputError:  # a gateway's page
            return with_reading(Reply(status=response.status_code, unparsed=clip(text, 200) or "no body"))


def _is_sound(reply: Reply) -> bool:
    """A job's own `error` is no failure of the request that read it."""
    return reply.status == 200 and not reply.unparsed


def _reply_in(result: JsonObject) -> Reply:
    if "response" in result:
        return with_reading(Reply(body=result["response"]))
    error = _as_http_error(result.get("error"))
    return with_reading(Reply(status=error["code"], body={"error": error}))


def _as_http_error(status: Json) -> JsonObject:
    """Inside a job an error has a gRPC code, where the same request sent alone would get an HTTP one."""
    code = as_count(as_object(status).get("code"))
    name, http_code = _GRPC_CODES.get(code, ("UNKNOWN", code if 400 <= code < 600 else 500))
    return {"message": "The batch gave no reason.", "status": name} | as_object(status) | {"code": http_code}


def _ending(name: str, job: JsonObject) -> str:
    reason = as_text(as_object(job.get("error")).get("message"))
    return f"{name} {_state_of(job).lower().replace('_', ' ')}" + (
        f": {clip(reason, 400).rstrip('.')}." if reason else "."
    )


def _state_of(job: JsonObject) -> str:
    state = as_text(as_object(job.get("metadata")).get("state")).partition("_STATE_")[2]
    return "FAILED" if job.get("error") and state not in _ENDED else state


def _results(job: JsonObject) -> list[Json]:
    output = as_object(as_object(job.get("metadata")).get("output") or job.get("response"))
    return as_list(as_object(output.get("inlinedResponses")).get("inlinedResponses"))
