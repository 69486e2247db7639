"""Thermal films and single images, in the formats that cameras and scripts save."""

from shm_ir.films.film import Film
from shm_ir.films.opening import is_text, open_film, open_image
from shm_ir.films.variables import NoFilm

__all__ = ["Film", "NoFilm", "is_text", "open_film", "open_image"]
