"""The demo region, with planted effects that the studies should recover."""

from crashrisk_pipeline.simulate import effects
from crashrisk_pipeline.simulate.demo import write_demo

__all__ = ["effects", "write_demo"]
