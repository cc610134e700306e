"""The account page with its API tokens, and the page that deletes an account."""

from allauth.account.decorators import reauthentication_required
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchmarks.flash import showing_refusals
from leaderboard.accounts import sign_in, tokens
from leaderboard.entries import deleting, quotas
from leaderboard.entries.quotas import storage_quota
from leaderboard.models import ApiToken
from leaderboard.views.common import posted_data, refusals_as_errors, signed_in_user


class TokenForm(forms.ModelForm[ApiToken]):
    class Meta:
        model = ApiToken
        fields = ["name"]
        labels = {"name": "Name of a new token"}


@login_required
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    """Show the account. A POST makes an API token, whose secret is shown in that response only."""
    user = signed_in_user(request)
    form = TokenForm(posted_data(request))

    # A reload sends the form again, and must not make a second token.
    if form.is_valid() and user.tokens.filter(name=form.cleaned_data["name"]).exists():
        form.add_error("name", "You have a token of this name. Its secret was shown once; revoke it if that is lost.")

    secret = ""
    if form.is_valid():
        with refusals_as_errors(form):
            _, secret = tokens.create_token(user, form.cleaned_data["name"])
            form = TokenForm()

    context = {
        "form": form,
        "secret": secret,
        "tokens": user.tokens.order_by("pk"),
        "quota": quotas.quota(user),
        "storage": storage_quota(user),
        "retention_days": settings.EDITRANK_RETENTION_DAYS,
        "checked": sign_in.email_is_confirmed(user),
    }
    return render(request, "account/overview.html", context)


@login_required
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    signed_in_user(request).tokens.filter(pk=pk).delete()
    return redirect("account")


@login_required
@reauthentication_required  # type: ignore[untyped-decorator]
def delete_account(request: HttpRequest) -> HttpResponse:
    """List the models whose entries would go with the account, and delete it on a POST."""
    user = signed_in_user(request)
    if request.method == "POST":
        with showing_refusals(request):
            deleting.delete_account(user)
            logout(request)
            messages.info(request, "Your account is deleted.")
            return redirect("home")

    editors = user.editors.filter(submissions__isnull=False).distinct()
    owned_alone = [editor for editor in editors if editor.owners.count() == 1]
    return render(request, "account/delete.html", {"editors": owned_alone})
