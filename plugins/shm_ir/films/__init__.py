"""Thermal films and single images, in the formats that cameras and scripts save."""

from shm_ir.films.film import Film
from shm_ir.films.opening import is_text, open_film, open_image

__all__ = ["Film", "is_text", "open_film", "open_image"]
