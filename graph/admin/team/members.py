from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from graph import team
from graph.admin.pages import SpacePage, cleaned
from graph.admin.team.fields import UserForm, role_field
from graph.models import Role


class MemberForm(UserForm):
    role = role_field()


class Members(SpacePage):
    title = "Members"
    template_name = "commonplace/team/members.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            members=team.members(self.actor), roles=Role.choices, form=MemberForm(), **context
        )

    def on_set(self) -> None:
        member = team.set_member(self.actor, **cleaned(MemberForm(self.request.POST)))
        messages.success(self.request, f"{member.user} is now a {member.role} of {member.space}.")

    def on_remove(self) -> HttpResponse | None:
        username = cleaned(UserForm(self.request.POST))["username"]
        team.remove_member(self.actor, username=username)
        messages.success(self.request, f"{username} is no longer a member of {self.actor.space}.")
        return redirect("admin:spaces") if username == self.user.username else None
