from http import HTTPStatus

from rest_framework.decorators import action
from rest_framework.response import Response

from api.endpoint import endpoint
from api.v1.bodies import NewRelations, RelationCreation, RelationEdits, RelationPatch
from api.v1.filters import RelationFilters
from api.v1.records import RecordViewSet
from api.v1.replies import Receipt, Relation, texts
from api.v1.writing import perform
from graph import writes
from graph.models import RelationVersion


class StoredRelation(Relation):
    warnings = texts(required=False, help_text="Names an end that does not exist.")


class RelationsReceipt(Receipt):
    results = Relation(many=True, help_text="Those that were created or edited.")


class RelationViewSet(RecordViewSet):
    section = "relations"
    model = RelationVersion
    serializer_class = Relation
    filterset_class = RelationFilters
    editing = writes.edit_relations
    deleting = writes.delete_relations_by_id

    @endpoint(StoredRelation, statuses=(HTTPStatus.CREATED, HTTPStatus.OK), reviewed=True)
    def create(self, body: RelationCreation) -> Response:
        """Relate two entities, by name.

        If they are already so related, that relation takes the weights, and the answer is 200.
        """
        outcome = perform(writes.create_relations.prepare(relations=[body]), self.actor, body)
        stored = outcome.result
        (relation,) = [*stored.created, *stored.updated, *stored.unchanged]
        response = self.written(outcome, relation.uid, created=bool(stored.created))
        response.data["warnings"] = [*response.data.get("warnings", []), *stored.warnings]
        return response

    @endpoint(reviewed=True, conditional=True)
    def partial_update(self, id: str, body: RelationPatch) -> Response:
        """Change its type, weights or metadata."""
        return self.edit(id, body)

    @action(["POST"], detail=False, url_path="bulk-create")
    @endpoint(RelationsReceipt, reviewed=True)
    def bulk_create(self, body: NewRelations) -> Response:
        """Create many in one change, or none."""
        outcome = perform(writes.create_relations.prepare(relations=body.items), self.actor, body)
        return self.all_written(outcome, RelationsReceipt, outcome.result.warnings)

    @action(["POST"], detail=False, url_path="bulk-edit")
    @endpoint(RelationsReceipt, reviewed=True)
    def bulk_edit(self, body: RelationEdits) -> Response:
        """Edit many in one change, or none."""
        outcome = perform(writes.edit_relations.prepare(edits=body.items), self.actor, body)
        return self.all_written(outcome, RelationsReceipt)
