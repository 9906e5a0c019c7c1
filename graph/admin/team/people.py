from typing import Any, cast, get_args

from django import forms
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from graph import team
from graph.admin.pages import cleaned
from graph.admin.team.fields import UserForm, role_field
from graph.admin.team.spaces import ServerPage
from graph.errors import Conflict, InvalidInput
from graph.models import Membership
from graph.team.addresses import absolute_url
from graph.team.rules import require_owner
from graph.team.users import Standing


class InviteForm(UserForm):
    space = forms.ChoiceField()
    role = role_field()


class StandingForm(UserForm):
    standing = forms.ChoiceField(choices=[(each, each) for each in get_args(Standing)])


class People(ServerPage):
    title = "People"
    template_name = "commonplace/team/people.html"

    def authorize(self) -> None:
        super().authorize()
        require_owner(self.actor, "manage its people")

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        roles = Prefetch("memberships", Membership.objects.select_related("space").order_by("space__slug"))
        people = team.visible_users(self.actor).prefetch_related(roles)
        listed = {"people": people, "invitations": team.invitations(self.actor), "form": self._form(None)}
        return super().get_context_data(**listed | context)

    def on_invite(self) -> HttpResponse:
        form = self._form(self.request.POST)
        if not form.is_valid():
            return self.show(form=form)
        terms = dict(form.cleaned_data)
        try:
            secret = team.invite(self.actor.in_space(terms.pop("space")), **terms)
        except (Conflict, InvalidInput) as error:
            form.add_error("username", error.message)
            return self.show(form=form)
        link = absolute_url(self.request, reverse("admin:join", args=[secret]))
        return self.show(link=link, invited=terms["username"])

    def on_withdraw(self) -> None:
        team.withdraw_invitation(self.actor, **cleaned(UserForm(self.request.POST)))
        messages.success(self.request, "The invitation is withdrawn.")

    def on_update(self) -> HttpResponse | None:
        user = team.update_user(self.actor, **cleaned(StandingForm(self.request.POST)))
        messages.success(self.request, f"The standing of {user} is saved.")
        return redirect("admin:index") if user == self.user else None

    def _form(self, answer: Any) -> InviteForm:
        form = InviteForm(answer, initial={"space": self.request.GET.get("space", self.actor.space.slug)})
        shared = self.actor.spaces().filter(private_to=None)
        cast(forms.ChoiceField, form.fields["space"]).choices = list(shared.values_list("slug", "slug"))
        return form
