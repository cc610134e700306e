"""The routes for votes and studies."""

from django.urls import path

from leaderboard.votes import views

urlpatterns = [
    path("boards/<int:pk>/votes/", views.peoples_ranks, name="board-votes"),
    path("boards/<int:pk>/votes.zip", views.download, name="board-votes-export"),
    path("boards/<int:pk>/vote/", views.vote, name="vote"),
    path("votes/<slug:key>/<slug:side>", views.media, name="vote-media"),
    path("boards/<int:pk>/studies/", views.board_studies, name="board-studies"),
    path("studies/<int:pk>/", views.study, name="study"),
    path("studies/<int:pk>/<str:name>", views.study_file, name="study-export"),
    path("rate/<slug:key>/", views.rate, name="study-link"),
]
