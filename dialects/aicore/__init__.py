"""The dialect that all sources lower to."""
