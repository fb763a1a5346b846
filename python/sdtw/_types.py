"""The named values of keywords that several calls share."""

from typing import Literal, TypeAlias

Backend: TypeAlias = Literal["auto", "hip", "cuda", "cpu"]
Cost: TypeAlias = Literal["squared", "absolute", "euclidean", "cosine"]
# Samples, a share of the longer length, or the command's text, such as "5%".
Band: TypeAlias = int | float | str | None
