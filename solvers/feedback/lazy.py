"""`functools.cached_property` without its lock, which in Python 3.11 all instances share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        def __init__(self, compute):
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = vars(instance)[self._compute.__name__] = self._compute(instance)
            return value


__all__ = ["lazy"]
