"""The language layer for LLM agents: the same data in the fewest tokens, with nothing lost."""

from ._acl import Answer, Outcome, Runner, Task, WaitingRun
from ._bus import Agent, AgentInfo, Bus, BusTask, DeadLetter, Delivery, Inbox, Letter, Mail, Receipt, Reservation
from ._context import context, unpack_files
from ._errors import BusError, BusTimeout, InputError, TerselyError
from ._llm import Rewritten, Saving, Shrunk, Tools, restore, rewrite, shrink, shrink_with_saving
from ._messages import (
    Dialect,
    Message,
    Note,
    Problem,
    Receiver,
    Validation,
    decode,
    decode_note,
    encode,
    expand,
    prompt,
    validate,
)
from ._native import VERSION
from ._packing import Codebook, Frame, Level, StreamDecoder, StreamEncoder, count, pack, pack_json, unpack, unpack_json
from ._transport import AsyncTransport, Transport

__version__ = VERSION

__all__ = [
    "Agent",
    "AgentInfo",
    "Answer",
    "AsyncTransport",
    "Bus",
    "BusError",
    "BusTask",
    "BusTimeout",
    "Codebook",
    "DeadLetter",
    "Delivery",
    "Dialect",
    "Frame",
    "Inbox",
    "InputError",
    "Letter",
    "Level",
    "Mail",
    "Message",
    "Note",
    "Outcome",
    "Problem",
    "Receipt",
    "Receiver",
    "Reservation",
    "Rewritten",
    "Runner",
    "Saving",
    "Shrunk",
    "StreamDecoder",
    "StreamEncoder",
    "Task",
    "TerselyError",
    "Tools",
    "Transport",
    "Validation",
    "WaitingRun",
    "context",
    "count",
    "decode",
    "decode_note",
    "encode",
    "expand",
    "pack",
    "pack_json",
    "prompt",
    "restore",
    "rewrite",
    "shrink",
    "shrink_with_saving",
    "unpack",
    "unpack_files",
    "unpack_json",
    "validate",
]
