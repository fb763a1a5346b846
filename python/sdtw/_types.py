"""The named values of keywords that several calls share."""

from typing import Literal, TypeAlias

Backend: TypeAlias = Literal["auto", "hip", "cuda", "cpu"]
Cost: TypeAlias = Literal["squared", "absolute", "euclidean", "cosine"]
