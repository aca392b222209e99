"""Names for the array types that every package uses."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

# Values by variable name. The arrays broadcast against each other.
Values = Mapping[str, Array]
