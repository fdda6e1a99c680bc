"""Bodies that move through a course's scene."""

from track_gen.sim._contact_solver import MAX_CONTACTS
from track_gen.sim._contact_step import ContactSettings, SphereStep, step_sphere
from track_gen.sim._contacts import Contacts, SphereContacts, contact_settings

__all__ = [
    "MAX_CONTACTS",
    "ContactSettings",
    "Contacts",
    "SphereContacts",
    "SphereStep",
    "contact_settings",
    "step_sphere",
]
