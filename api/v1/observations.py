from http import HTTPStatus

from django.db.models import Func, IntegerField
from rest_framework.decorators import action
from rest_framework.response import Response

from api.endpoint import endpoint
from api.v1.bodies import NewObservations, ObservationCreation, ObservationEdits, ObservationPatch, Purging
from api.v1.filters import ObservationFilters
from api.v1.records import RecordViewSet
from api.v1.replies import Observation, Receipt
from api.v1.writing import PurgeReceipt, perform, purge
from graph import writes
from graph.models import ObservationVersion


class ObservationsReceipt(Receipt):
    results = Observation(many=True, help_text="Those that were created or edited.")


class ObservationViewSet(RecordViewSet):
    section = "observations"
    model = ObservationVersion
    serializer_class = Observation
    filterset_class = ObservationFilters
    editing = writes.edit_observations
    deleting = writes.delete_observations_by_id
    size = Func("text", function="octet_length", output_field=IntegerField())

    @endpoint(statuses=(HTTPStatus.CREATED, HTTPStatus.OK), reviewed=True)
    def create(self, body: ObservationCreation) -> Response:
        """Store a fact, and create its entity if that is missing.

        If the entity already has this text, the answer is 200 with that observation.
        """
        outcome = perform(writes.remember.prepare(memories=[body]), self.actor, body)
        stored = outcome.result.memories[0]
        return self.written(outcome, stored.observation.uid, created=not stored.duplicate)

    @endpoint(reviewed=True, conditional=True)
    def partial_update(self, id: str, body: ObservationPatch) -> Response:
        """Reword, tag, pin, verify or dispute it, or move it to another entity."""
        return self.edit(id, body)

    @action(["POST"], detail=False, url_path="bulk-create")
    @endpoint(ObservationsReceipt, reviewed=True)
    def bulk_create(self, body: NewObservations) -> Response:
        """Store many in one change, or none."""
        outcome = perform(writes.remember.prepare(memories=body.items), self.actor, body)
        return self.all_written(outcome, ObservationsReceipt)

    @action(["POST"], detail=False, url_path="bulk-edit")
    @endpoint(ObservationsReceipt, reviewed=True)
    def bulk_edit(self, body: ObservationEdits) -> Response:
        """Edit or move many in one change, or none."""
        outcome = perform(writes.edit_observations.prepare(edits=body.items), self.actor, body)
        return self.all_written(outcome, ObservationsReceipt)

    @action(["POST"], detail=True)
    @endpoint(PurgeReceipt)
    def purge(self, id: str, body: Purging) -> Response:
        """Erase it for good, with its history."""
        return purge(self.actor, body, id, observation=id)
