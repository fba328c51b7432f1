"""A route is for owners only, unless access.py opens it to others."""

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path, register_converter
from django.urls.converters import StringConverter

from evalsite.console import access
from evalsite.console.chats import dialogues
from evalsite.console.hosting import people, site
from evalsite.console.paying import ledger, recruiting, review
from evalsite.console.reports import results
from evalsite.console.running import overview, wizard
from evalsite.console.setup import editor, planning, playground, studies
from surveys.models import Origin


class OriginConverter(StringConverter):
    regex = "|".join(Origin.values)


register_converter(OriginConverter, "origin")
app_name = "console"

STUDY_PAGES: list[URLPattern | URLResolver] = [
    path("wizard/", include("evalsite.console.running.wizard")),
    path("", overview.overview, name="overview"),
    path("progress/", overview.live_progress, name="progress"),
    path("preview/", overview.preview, name="preview"),
    path("rehearse/", overview.start_rehearsal, name="rehearse"),
    path("ping/", overview.ping_bots, name="ping"),
    path("settings/", editor.study_settings, name="settings"),
    path("file/", studies.download_file, name="file"),
    path("file/attached/", studies.download_attachment, name="attachment"),
    path("status/", studies.change_status, name="status"),
    path("bot-pause/end/", studies.end_bot_pause, name="end_bot_pause"),
    path("clone/", studies.clone, name="clone"),
    path("erase/", studies.erase_participant, name="erase"),
    path("plan/", planning.study_plan, name="study_plan"),
    path("dialogues/", dialogues.dialogue_list, name="dialogues"),
    path("dialogues/suspects/", dialogues.suspect_counts, name="suspect_counts"),
    path("dialogues/<int:pk>/", dialogues.dialogue_detail, name="dialogue"),
    path("dialogues/<int:pk>/belief/", dialogues.belief, name="belief"),
    path("dialogues/<int:pk>/suspects/", dialogues.suspect_marks, name="suspect_marks"),
    path("trials/<int:pk>/exclusion/", dialogues.change_exclusion, name="exclusion"),
    path("report/", results.report_page, name="report"),
    path("report/summary/", results.report_summary, name="report_summary"),
    path("report/full/", results.full_report, name="full_report"),
    path("report/download/", results.download_report, name="download_report"),
    path("export/<slug:kind>/", results.download_export, name="export"),
    path("recruiting/", recruiting.recruiting_page, name="recruiting"),
    path("recruiting/post/", recruiting.post_places, name="post"),
    path("recruiting/<int:pk>/", recruiting.change_recruitment, name="recruitment"),
    path("recruiting/<int:pk>/invitations/", recruiting.invitations, name="invitations"),
    path("recruiting/<origin:origin>/budget/", recruiting.change_budget, name="budget"),
    path("review/", review.queue_page, name="review"),
    path("review/<origin:origin>/pay/<slug:group>/", review.pay_group, name="pay"),
    path("review/<int:pk>/", review.submission_page, name="submission"),
    path("review/<int:pk>/<slug:decision>/", review.decide, name="decide"),
    path("ledger/", ledger.ledger_page, name="ledger"),
    path("ledger/<origin:origin>/<int:pk>/", ledger.settle_entry, name="settle"),
    path("ledger/<origin:origin>/listed/<int:last>/", ledger.settle_listed, name="settle_listed"),
    path("ledger/<origin:origin>/listed/<int:last>/<filename>", ledger.payment_list, name="list"),
]

urlpatterns = [
    path("", studies.study_list, name="studies"),
    path("login/", access.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(next_page="console:login"), name="logout"),
    path("welcome/<int:pk>/<token>/", people.welcome, name="welcome"),
    path("password/", people.change_password, name="password"),
    path("people/", people.people_page, name="people"),
    path("people/invite/", people.invite, name="invite"),
    path("people/<int:pk>/", people.change_person, name="person"),
    path("site/", site.site_page, name="site"),
    path("site/backup/", site.download_backup, name="backup"),
    path("desks/", wizard.desks, name="desks"),
    path("new/", editor.new_study, name="new"),
    path("playground/", playground.playground, name="playground"),
    path("playground/say/", playground.say, name="say"),
    path("files/", include("evalsite.console.files.uploads")),
    path("plan/", planning.plan_page, name="plan"),
    path("plan/result/", planning.plan_result, name="plan_result"),
    path("studies/<slug:name>/", include(STUDY_PAGES)),
]
