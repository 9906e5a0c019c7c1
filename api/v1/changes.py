"""The space's activity: reading it, reverting it, and deciding on what waits for review."""

from collections.abc import Callable
from typing import Annotated, Any
from uuid import UUID

from django.db.models import TextField
from django.db.models.functions import Cast, Coalesce, Length
from pydantic import Field
from rest_framework import fields
from rest_framework.decorators import action
from rest_framework.response import Response

from api.base import ApiViewSet
from api.endpoint import arguments_in, endpoint, model_of
from api.errors import describe
from api.pagination import PageQuery
from api.v1.bodies import Action, ChosenChanges, Previewable
from api.v1.filters import ChangeFilters
from api.v1.replies import Change, ChangeInFull, Error, Receipt, Reply
from api.v1.writing import decided, perform, receipt, rehearsing
from graph import curation, models
from graph.errors import GraphError, InvalidInput
from graph.limits import Batch
from graph.reads.history import change_diffs, find_change, select_changes
from graph.writes.operation import Call

ChangeQuery: Any = model_of(select_changes, "ChangeQuery", PageQuery)
Activity: Any = model_of(select_changes, "Activity", Action)
Rewordings = Annotated[dict[str, str], Field(description="From a proposed text to the one to store instead.")]


class Approval(Previewable):
    texts: Rewordings = {}


class Approvals(Previewable):
    ids: Batch[UUID]
    texts: Annotated[dict[UUID, Rewordings], Field(description="By the change's id.")] = {}


class Skipped(Reply):
    noun = fields.CharField()
    id = fields.CharField()
    label = fields.CharField()  # type: ignore[assignment]
    why = fields.CharField()


class RevertReceipt(Receipt):
    changes = fields.IntegerField(help_text="How many were chosen.")
    skipped = Skipped(many=True, help_text="Records that were left, having changed since.")
    skipped_count = fields.IntegerField()


class Decision(Reply):
    id = fields.UUIDField()
    status = fields.ChoiceField(["applied", "rejected", "preview", "refused"])
    error = Error(allow_null=True)


class Decisions(Reply):
    results = Decision(many=True)


class ChangeViewSet(ApiViewSet):
    section = "changes"
    queryset = models.Change.objects.none()
    serializer_class = Change
    filterset_class = ChangeFilters

    @endpoint()
    def list(self, query: ChangeQuery) -> Response:
        """List them, newest first."""
        changes = self.filtered(select_changes(self.actor, **arguments_in(query, besides=PageQuery)))
        return self.page(changes, query, lambda rows: rows.defer("proposal"))

    @endpoint(ChangeInFull)
    def retrieve(self, id: str) -> Response:
        """Read one, with what it did or proposes."""
        return Response(ChangeInFull(_with_diffs(find_change(self.actor, id))).data)

    @action(["POST"], detail=True)
    @endpoint(RevertReceipt, reviewed=True)
    def revert(self, id: str, body: Action) -> Response:
        """Undo it with a new change. What was edited since is left, and listed."""
        return self._revert(curation.revert.prepare(changes=[find_change(self.actor, id).uid]), body)

    @action(["POST"], detail=False, url_path="bulk-revert")
    @endpoint(RevertReceipt, reviewed=True)
    def bulk_revert(self, body: ChosenChanges) -> Response:
        """Undo these changes with one new change."""
        return self._revert(curation.revert.prepare(changes=body.ids), body)

    @action(["POST"], detail=False, url_path="revert")
    @endpoint(RevertReceipt, reviewed=True)
    def revert_activity(self, body: Activity) -> Response:
        """Undo all that a user, agent, token or run wrote in a period."""
        return self._revert(curation.revert_activity.prepare(**arguments_in(body, besides=Action)), body)

    @action(["POST"], detail=True)
    @endpoint(Receipt)
    def approve(self, id: str, body: Approval) -> Response:
        """Apply a change that waits for review, with any of its texts reworded."""
        return decided(body, lambda: curation.approve(self.actor, id, texts=body.texts))

    @action(["POST"], detail=True)
    @endpoint(Receipt)
    def reject(self, id: str, body: Action) -> Response:
        """Reject a change that waits for review."""
        return decided(body, lambda: curation.reject(self.actor, id, reason=body.reason))

    @action(["POST"], detail=False, url_path="bulk-approve")
    @endpoint(Decisions)
    def bulk_approve(self, body: Approvals) -> Response:
        """Approve many, in the order given. One that is refused does not stop the others."""
        if body.texts.keys() - set(body.ids):
            raise InvalidInput("texts: each key must be one of the `ids`")
        return self._each(body, lambda uid: curation.approve(self.actor, uid, texts=body.texts.get(uid)))

    @action(["POST"], detail=False, url_path="bulk-reject")
    @endpoint(Decisions)
    def bulk_reject(self, body: ChosenChanges) -> Response:
        """Reject many. One that is refused does not stop the others."""
        return self._each(body, lambda uid: curation.reject(self.actor, uid, reason=body.reason))

    def _revert(self, call: Call[curation.Reverted], body: Action) -> Response:
        outcome = perform(call, self.actor, body)
        return receipt(outcome, RevertReceipt, **vars(outcome.result))

    def _each(self, body: Approvals | ChosenChanges, decide: Callable[[UUID], models.Change]) -> Response:
        def attempt(uid: UUID) -> dict[str, object]:
            try:
                change = decide(uid)
            except GraphError as error:
                return {"id": uid, "status": "refused", "error": describe(error)}
            return {"id": uid, "status": "preview" if body.preview else change.status, "error": None}

        self.actor.require_trusted_curator()
        with rehearsing(body):
            return Response(Decisions({"results": [attempt(uid) for uid in body.ids]}).data)


class ReviewViewSet(ApiViewSet):
    section = "changes"
    serializer_class = ChangeInFull

    @endpoint()
    def list(self, query: PageQuery) -> Response:
        """List the changes that wait for a curator, oldest first, with what each proposes."""
        size = Coalesce(Length(Cast("proposal", TextField())), 0)
        return self.page(curation.awaiting(self.actor), query, lambda rows: [*map(_with_diffs, rows)], size)


def _with_diffs(change: Any) -> Any:
    change.diffs = change_diffs(change)
    return change
