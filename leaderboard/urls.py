from django.contrib.auth import views as auth
from django.urls import path

from leaderboard.views import accounts, benchmarks, boards, entries, home, judges, media, uploads

urlpatterns = [
    path("", home.home, name="home"),
    path("accounts/signup/", accounts.signup, name="signup"),
    path("accounts/login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path("benchmarks/<slug:slug>/", benchmarks.benchmark, name="benchmark"),
    path("benchmarks/<slug:slug>/leaderboard/", boards.current_board, name="leaderboard"),
    path("benchmarks/<slug:slug>/paths.txt", benchmarks.expected_paths, name="expected-paths"),
    path("benchmarks/<slug:slug>/download.zip", benchmarks.download, name="download"),
    path("benchmarks/<slug:slug>/sample.zip", benchmarks.sample, name="sample"),
    path("boards/<int:pk>/", boards.board, name="board"),
    path("cases/<int:pk>/source/<slug:size>.jpg", media.source, name="case-source"),
    path("cases/<int:pk>/source/clip.mp4", media.source, {"size": "clip"}, name="case-source-clip"),
    path("cases/<int:pk>/report/", benchmarks.report, name="report-case"),
    path("entries/<int:pk>/", entries.entry, name="entry"),
    path("entries/<int:pk>/progress/", entries.progress, name="entry-progress"),
    path("entries/<int:pk>/retry/", entries.retry, name="entry-retry"),
    path("entries/<int:pk>/cases/<int:case>/output/<slug:size>.jpg", media.output, name="entry-output"),
    path("entries/<int:pk>/cases/<int:case>/output/clip.mp4", media.output, {"size": "clip"}, name="entry-output-clip"),
    path("entries/<int:pk>/add/", uploads.add_outputs, name="entry-add"),
    path("judges/", judges.judges, name="judges"),
    path("judges/<str:name>/", judges.judge, name="judge"),
    path("uploads/", uploads.my_uploads, name="my-uploads"),
    path("uploads/new/", uploads.new_upload, name="new-upload"),
    path("uploads/<uuid:pk>/", uploads.upload, name="upload"),
    path("uploads/<uuid:pk>/progress/", uploads.progress, name="upload-progress"),
    path("uploads/<uuid:pk>/retry/", uploads.retry, name="upload-retry"),
    path("uploads/<uuid:pk>/discard/", uploads.discard, name="upload-discard"),
]
