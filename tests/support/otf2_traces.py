"""Reads `export --format otf2` back with OTF2's own tools, checking what viewers rely on."""

import shutil
from collections import defaultdict, namedtuple

from harness import kpreport, run, unavailable

Span = namedtuple("Span", "rank location path kind start end attributes")
Message = namedtuple("Message", "sender receiver tag size sent received")


def export_otf2(*arguments, folder="trace", status=0, **popen):
    result = kpreport("export", "--format", "otf2", "-o", folder, *arguments, status=None, **popen)
    if "built without OTF2" in result.stderr:
        unavailable("kpreport was built without OTF2")
    assert result.returncode == status, result.stderr
    return result


def rank_of(location):
    process = location.group.creating_location_group or location.group
    return int(process.name.removeprefix("MPI Rank "))


class Otf2Trace:
    def __init__(self, *arguments):
        self.stderr = export_otf2(*arguments).stderr
        try:
            import otf2
        except ImportError:
            unavailable("PyPI's otf2 is not installed")
        if not shutil.which("otf2-print"):
            unavailable("otf2-print is not installed")
        printed = run(["otf2-print", "--show-all", "--warnings-as-errors", "trace/traces.otf2"])
        assert printed.stderr == "" and "INVALID" not in printed.stdout
        self.events = defaultdict(list)
        with otf2.reader.open("trace/traces.otf2") as trace:
            self.definitions = trace.definitions
            for location, event in trace.events:
                self.events[location].append(event)
        self.spans, self.memory = [], defaultdict(list)
        self.collectives, self.open_requests = defaultdict(list), 0
        self._sends, self._receives = defaultdict(list), defaultdict(list)
        for location in self.definitions.locations:
            self._check_times(location)
            self._follow(location)
        self.messages = self._pair_messages()

    def _check_times(self, location):
        clock = self.definitions.clock_properties
        times = [event.time for event in self.events[location]]
        assert len(times) == location.number_of_events and times == sorted(times)
        assert clock.timer_resolution == 10**9
        assert all(0 <= time - clock.global_offset <= clock.trace_length for time in times)

    def _follow(self, location):
        rank, stack, requests = rank_of(location), [], {}
        for order, event in enumerate(self.events[location]):
            kind = type(event).__name__
            if kind == "Enter":
                stack.append(event)
            elif kind == "Leave":
                path = "/".join(entered.region.name for entered in stack)
                entered = stack.pop()
                assert entered.region is event.region
                attributes = {key.name: value for key, value in (event.attributes or {}).items()}
                what = (path, event.region.description, entered.time, event.time, attributes)
                self.spans.append(Span(rank, location.name, *what))
            elif kind == "Metric":
                (member,) = event.metric.metric_class.members
                assert event.metric.scope is location.group
                self.memory[rank, member.name].append((event.time, *event.values))
            else:
                assert stack[-1].region.description == "mpi"
                self._take_mpi_event(rank, kind, event, order, requests)
        assert not stack
        self.open_requests += len(requests)

    def _take_mpi_event(self, rank, kind, event, order, requests):
        if kind in ("MpiIsend", "MpiIrecvRequest", "NonBlockingCollectiveRequest"):
            assert event.request_id not in requests
            requests[event.request_id] = order
        elif hasattr(event, "request_id"):
            order = requests.pop(event.request_id)
        if not hasattr(event, "communicator"):
            return
        members = [rank_of(member) for member in event.communicator.group.members]
        assert rank in members
        if kind in ("MpiSend", "MpiIsend"):
            channel = (rank, members[event.receiver], event.msg_tag, event.communicator.name)
            self._sends[channel].append(event)
        elif kind in ("MpiRecv", "MpiIrecv"):
            channel = (members[event.sender], rank, event.msg_tag, event.communicator.name)
            self._receives[channel].append((order, event))
        else:
            root = members[event.root] if event.root < len(members) else None
            name = str(event.collective_op).removeprefix("CollectiveOp.")
            self.collectives[rank].append((name, root, event.size_sent, event.size_received))

    def _pair_messages(self):
        """As a viewer does: on each channel, the nth send with the nth receive that was posted."""
        assert self._sends.keys() == self._receives.keys()
        messages = []
        for channel, sends in self._sends.items():
            receives = sorted(self._receives[channel], key=lambda entry: entry[0])
            for send, (_, receive) in zip(sends, receives, strict=True):
                assert send.msg_length == receive.msg_length
                messages.append(Message(*channel[:3], send.msg_length, send.time, receive.time))
        return sorted(messages, key=lambda message: message.sent)
