"""What the chips have: cores, memories, pipes, flags and hazards."""

from ascendir.dialects.target.chips import CHIPS, EVENT_IDS, MAX_BLOCKS, Chip, Memory
from ascendir.dialects.target.units import Core, Pipe, Space

__all__ = ["CHIPS", "EVENT_IDS", "MAX_BLOCKS", "Chip", "Core", "Memory", "Pipe", "Space"]
