"""The language layer for LLM agents: the same data in the fewest tokens, with nothing lost."""

from ._bus import Agent, AgentInfo, Bus, DeadLetter, Delivery, Inbox, Letter, Mail, Receipt
from ._errors import BusError, BusTimeout, InputError, TerselyError
from ._llm import Tools, restore, shrink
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

__version__ = VERSION

__all__ = [
    "Agent",
    "AgentInfo",
    "Bus",
    "BusError",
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
    "Problem",
    "Receipt",
    "Receiver",
    "StreamDecoder",
    "StreamEncoder",
    "TerselyError",
    "Tools",
    "Validation",
    "count",
    "decode",
    "decode_note",
    "encode",
    "expand",
    "pack",
    "pack_json",
    "prompt",
    "restore",
    "shrink",
    "unpack",
    "unpack_json",
    "validate",
]
