"""The routes for votes and studies."""

from django.urls import path

from leaderboard.votes.views import results, studies, voting

urlpatterns = [
    path("boards/<int:pk>/votes/", results.peoples_ranks, name="board-votes"),
    path("boards/<int:pk>/votes.zip", results.download, name="board-votes-export"),
    path("boards/<int:pk>/vote/", voting.vote, name="vote"),
    path("votes/<slug:key>/<slug:side>", voting.media, name="vote-media"),
    path("boards/<int:pk>/studies/", studies.board_studies, name="board-studies"),
    path("studies/<int:pk>/", studies.study, name="study"),
    path("studies/<int:pk>/<str:name>", studies.study_file, name="study-export"),
    path("rate/<slug:key>/", voting.rate, name="study-link"),
]
