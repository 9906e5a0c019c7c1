from django.dispatch import Signal

# Sent once a purge has committed, for the copies outside the database. It carries the `space`, and the
# `texts`, `names` and `ids` that were erased, or `whole=True` if all of the space was.
purged = Signal()
