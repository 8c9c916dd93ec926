"""What happened in a demo order, whichever way an export writes it."""

from storage.files.cells.words import TAKEN_BACK
from storage.files.guests import guest_session
from storage.records import Event


def events_of(order):
    for type_ in TAKEN_BACK if order.refunded else TAKEN_BACK[:1]:
        for product in filter(None, (order.bundle, *order.items)):
            kind = "bundle" if product.items else "item"
            session = None if order.customer else guest_session(order.id, product.id, None)
            yield Event(order.customer, kind, product.id, type_, order.timestamp, session, order.id)
