"""The one table of moved names: where each module, function and class of an earlier release is today.

When you move or rename something that a release had, add a line here. Nothing else is needed to keep its old import
working. New code must use the new names.
"""

#: Packages that were emptied. Each still imports, so that the old paths of its modules do.
EMPTIED_PACKAGES = ["leaderboard.services"]

#: The old path of a module, and its path today. Both give the same module object.
MOVED_MODULES: dict[str, str] = {
    "benchmarks.media.sketch": "benchmarks.media.similarity",
    "benchmarks.services.likeness": "benchmarks.services.duplicates",
    "editrank.backing": "editrank.service_settings",
    "judging.agreement.lines": "judging.agreement.rows",
    "judging.backends.endpoint.odds": "judging.backends.endpoint.logprobs",
    "judging.backends.lite.observer": "judging.backends.lite.features",
    "judging.backends.vlm.authors_prompt": "judging.prompts.unieditbench",
    "judging.backends.vlm.replies": "judging.prompts.replies",
    "judging.backends.vlm.rubric_prompt": "judging.prompts.rubric",
    "judging.backends.vlm.sights": "judging.backends.vlm.visual_inputs",
    "judging.backends.vlm.sizing": "judging.prompts.sizing",
    "judging.backends.vlm.steps": "judging.backends.vlm.scale_tokens",
    "judging.distill.observations": "judging.distill.feature_cache",
    "judging.policy": "judging.queue.policy",
    "judging.services.cards": "judging.services.report_cards",
    "judging.services.checking": "judging.services.readout_check",
    "judging.services.heartbeat": "judging.queue.heartbeat",
    "judging.services.leases": "judging.queue.jobs",
    "judging.services.nudges": "judging.queue.messages",
    "judging.services.outages": "judging.queue.outages",
    "judging.services.presence": "judging.queue.processes",
    "judging.services.progress": "judging.queue.progress",
    "judging.services.reasons": "judging.services.explanations",
    "judging.services.runs": "judging.queue.runs",
    "judging.services.sweep": "judging.queue.sweep",
    "judging.services.work": "judging.queue.worker",
    "leaderboard.adapters": "leaderboard.accounts.adapters",
    "leaderboard.api.entry_shapes": "leaderboard.api.entry_serializers",
    "leaderboard.backup": "leaderboard.operations.backup",
    "leaderboard.backup.folder": "leaderboard.operations.backup.folder",
    "leaderboard.backup.making": "leaderboard.operations.backup.making",
    "leaderboard.backup.restoring": "leaderboard.operations.backup.restoring",
    "leaderboard.backup.rows": "leaderboard.operations.backup.rows",
    "leaderboard.client": "editrank.client",
    "leaderboard.client.parcel": "editrank.client.archive",
    "leaderboard.client.site": "editrank.client.site",
    "leaderboard.client.submitting": "editrank.client.submitting",
    "leaderboard.intake.glance": "leaderboard.intake.preflight",
    "leaderboard.latex": "leaderboard.standings.latex",
    "leaderboard.management": "editrank.management",
    "leaderboard.management.base": "editrank.management.base",
    "leaderboard.management.commands": "editrank.management.commands",
    "leaderboard.management.commands.agreement": "editrank.management.commands.agreement",
    "leaderboard.management.commands.backup": "editrank.management.commands.backup",
    "leaderboard.management.commands.check_judge": "editrank.management.commands.check_judge",
    "leaderboard.management.commands.distill": "editrank.management.commands.distill",
    "leaderboard.management.commands.doctor": "editrank.management.commands.doctor",
    "leaderboard.management.commands.import_benchmark": "editrank.management.commands.import_benchmark",
    "leaderboard.management.commands.remove_benchmark": "editrank.management.commands.remove_benchmark",
    "leaderboard.management.commands.report_card": "editrank.management.commands.report_card",
    "leaderboard.management.commands.restore": "editrank.management.commands.restore",
    "leaderboard.management.commands.score": "editrank.management.commands.score",
    "leaderboard.management.commands.serve": "editrank.management.commands.serve",
    "leaderboard.management.commands.submit": "editrank.management.commands.submit",
    "leaderboard.management.commands.sweep": "editrank.management.commands.sweep",
    "leaderboard.management.commands.validate": "editrank.management.commands.validate",
    "leaderboard.management.commands.worker": "editrank.management.commands.worker",
    "leaderboard.management.estimates": "editrank.management.cost_estimates",
    "leaderboard.management.listening": "editrank.management.queue_listener",
    "leaderboard.management.printing": "editrank.management.printing",
    "leaderboard.management.reports": "editrank.management.upload_report",
    "leaderboard.management.supervisor": "editrank.management.supervisor",
    "leaderboard.ranking": "leaderboard.standings.ranking",
    "leaderboard.ranking.metrics": "leaderboard.standings.ranking.metrics",
    "leaderboard.ranking.pairs": "leaderboard.standings.ranking.pairs",
    "leaderboard.ranking.places": "leaderboard.standings.ranking.places",
    "leaderboard.ranking.resampling": "leaderboard.standings.ranking.resampling",
    "leaderboard.services.additions": "leaderboard.lifecycle.additions",
    "leaderboard.services.archives": "leaderboard.uploads.archives",
    "leaderboard.services.background": "leaderboard.uploads.background",
    "leaderboard.services.baselines": "leaderboard.boards.baselines",
    "leaderboard.services.benchmark_removal": "leaderboard.operations.benchmark_removal",
    "leaderboard.services.boards": "leaderboard.boards.opening",
    "leaderboard.services.carry_over": "leaderboard.curation.carry_over",
    "leaderboard.services.case_imports": "leaderboard.curation.case_imports",
    "leaderboard.services.changes": "leaderboard.boards.page_cache",
    "leaderboard.services.clean_up": "leaderboard.operations.clean_up",
    "leaderboard.services.comparisons": "leaderboard.standings.comparisons",
    "leaderboard.services.copies": "leaderboard.submissions.copies",
    "leaderboard.services.curators": "leaderboard.accounts.curators",
    "leaderboard.services.doctor": "leaderboard.operations.doctor",
    "leaderboard.services.editors": "leaderboard.submissions.model_names",
    "leaderboard.services.entries": "leaderboard.boards.entries",
    "leaderboard.services.expectations": "leaderboard.uploads.expected_files",
    "leaderboard.services.exports": "leaderboard.standings.exports",
    "leaderboard.services.figures": "leaderboard.standings.figures",
    "leaderboard.services.front": "leaderboard.boards.default_boards",
    "leaderboard.services.gallery": "leaderboard.standings.gallery",
    "leaderboard.services.installation": "leaderboard.operations.installation",
    "leaderboard.services.intake_work": "leaderboard.uploads.worker",
    "leaderboard.services.lifecycle": "leaderboard.lifecycle.deleting",
    "leaderboard.services.mail": "leaderboard.accounts.email_confirmation",
    "leaderboard.services.metrics": "leaderboard.operations.metrics",
    "leaderboard.services.moderation": "leaderboard.lifecycle.moderation",
    "leaderboard.services.moves": "leaderboard.operations.judge_changes",
    "leaderboard.services.operations": "leaderboard.operations.status",
    "leaderboard.services.outputs": "leaderboard.boards.outputs",
    "leaderboard.services.paper_rows": "leaderboard.standings.paper_rows",
    "leaderboard.services.profiles": "leaderboard.standings.profiles",
    "leaderboard.services.publishing": "leaderboard.lifecycle.publishing",
    "leaderboard.services.quotas": "leaderboard.accounts.quotas",
    "leaderboard.services.results": "leaderboard.standings.results",
    "leaderboard.services.review": "leaderboard.curation.review",
    "leaderboard.services.rights": "leaderboard.accounts.rights",
    "leaderboard.services.scoring": "leaderboard.uploads.local_scoring",
    "leaderboard.services.standings": "leaderboard.standings.storing",
    "leaderboard.services.submissions": "leaderboard.submissions.submitting",
    "leaderboard.services.sweep": "leaderboard.operations.sweep",
    "leaderboard.services.tables": "leaderboard.standings.tables",
    "leaderboard.services.tokens": "leaderboard.accounts.tokens",
    "leaderboard.services.uploads": "leaderboard.uploads.receiving",
    "leaderboard.spreadsheets": "leaderboard.standings.spreadsheets",
    "leaderboard.starter": "leaderboard.operations.starter",
    "leaderboard.starter.edits": "leaderboard.operations.starter.edits",
    "leaderboard.starter.install": "leaderboard.operations.starter.install",
    "leaderboard.throttles": "leaderboard.accounts.rate_limits",
}

#: For each old module path, its old names and what they are called today. A new name is in the same module, unless it
#: is written as "module:name". A member of a class is written as "Class.member".
MOVED_NAMES: dict[str, dict[str, str]] = {
    "benchmarks.errors": {
        "Faults": "RowErrors",
    },
    "benchmarks.hub": {
        "quiet": "no_progress",
        "write_whole": "write_atomically",
    },
    "benchmarks.media.timeline": {
        "FEWEST_SAMPLES": "MIN_SAMPLES",
        "SAMPLES_A_SECOND": "SAMPLES_PER_SECOND",
    },
    "benchmarks.services.assets": {
        "keep": "protect_from_clean_up",
    },
    "benchmarks.services.drafts": {
        "twins": "translations",
    },
    "editrank": {
        "celery_app": "editrank.celery:app",
    },
    "editrank.backing": {
        "broker": "broker_settings",
        "counters": "rate_limit_cache_settings",
        "database": "database_settings",
        "redis_url": "checked_redis_url",
        "storage": "storage_settings",
    },
    "judging.agreement.lines": {
        "Line": "ReportRow",
        "agreement_lines": "agreement_rows",
        "line": "report_row",
    },
    "judging.agreement.preferences": {
        "MOST_GROUPS_A_CASE": "MAX_GROUPS_PER_CASE",
    },
    "judging.backends.endpoint.errors": {
        "server_words": "error_message",
    },
    "judging.backends.endpoint.messages": {
        "harmless_request": "check_request",
    },
    "judging.backends.endpoint.odds": {
        "weigh": "expected_scores",
    },
    "judging.backends.lite.encoders": {
        "View": "EncodedImage",
    },
    "judging.backends.lite.head": {
        "likeness": "matern_kernel",
    },
    "judging.backends.lite.observer": {
        "Observer": "FeatureExtractor",
    },
    "judging.backends.lite.text_measures": {
        "Wish": "EncodedIntent",
        "wish_measures": "intent_measures",
    },
    "judging.backends.students": {
        "home": "students_folder",
    },
    "judging.backends.vlm.drafting": {
        "settled": "scores_so_far",
    },
    "judging.backends.vlm.rubric_prompt": {
        "why": "explanation_prompt",
    },
    "judging.backends.vlm.sights": {
        "Sight": "VisualInput",
        "sights_of": "visual_inputs_of",
    },
    "judging.backends.vlm.steps": {
        "Steps": "ScaleTokens",
    },
    "judging.distill": {
        "Lesson": "TrainingTask",
    },
    "judging.distill.observations": {
        "Observations": "FeatureCache",
    },
    "judging.services.cards": {
        "register_carded_judges": "register_judges_with_cards",
    },
    "judging.services.direct": {
        "judge_items": "judging.services.item_scores:judge_items",
    },
    "judging.services.heartbeat": {
        "at_work": "loaded_backend",
    },
    "judging.services.leases": {
        "SILENT_WORKER": "WORKER_STOPPED",
        "record": "record_outcomes",
        "renew": "editrank.moved.wrappers.job_leases:renew",
    },
    "judging.services.nudges": {
        "nudge": "wake_workers",
        "nudge_judge": "wake_judge_workers",
        "queue_of": "queue_name",
    },
    "judging.services.outages": {
        "outlasting": "ignoring_outages",
        "patiently": "retry_during_outage",
    },
    "judging.services.presence": {
        "judges_here": "runnable_judges",
        "present": "announcing",
        "recently_unable": "recently_failed_judges",
    },
    "judging.services.reasons": {
        "ask_why": "request_explanation",
        "doubt": "score_std",
        "wanted": "requested_explanations",
        "write_one": "write_next_explanation",
    },
    "judging.services.runs": {
        "settle": "update_run_state",
    },
    "judging.services.verdicts": {
        "ask": "call_backend",
        "logger": "judging.scoring:logger",
    },
    "leaderboard.admin.imports": {
        "ADD": "ADD_PERMISSION",
        "VIEW": "VIEW_PERMISSION",
    },
    "leaderboard.admin.review": {
        "needs_a_look": "review_cases",
    },
    "leaderboard.api.benchmarks": {
        "BenchmarkSerializer": "leaderboard.api.benchmark_serializers:BenchmarkSerializer",
        "CaseSerializer": "leaderboard.api.benchmark_serializers:CaseSerializer",
        "DimensionSerializer": "leaderboard.api.benchmark_serializers:DimensionSerializer",
        "ExpectedQuery": "leaderboard.api.benchmark_serializers:ExpectedQuery",
        "ExpectedSerializer": "leaderboard.api.benchmark_serializers:ExpectedSerializer",
        "LanguageQuery": "leaderboard.api.benchmark_serializers:LanguageQuery",
        "ProtocolSerializer": "leaderboard.api.benchmark_serializers:ProtocolSerializer",
        "ScaleSerializer": "leaderboard.api.benchmark_serializers:ScaleSerializer",
        "TargetSerializer": "leaderboard.api.benchmark_serializers:TargetSerializer",
        "VersionSerializer": "leaderboard.api.benchmark_serializers:VersionSerializer",
    },
    "leaderboard.api.boards": {
        "BoardQuery": "leaderboard.api.board_serializers:BoardQuery",
        "BoardSerializer": "leaderboard.api.board_serializers:BoardSerializer",
        "EstimatesSerializer": "leaderboard.api.board_serializers:EstimatesSerializer",
        "FiguresSerializer": "leaderboard.api.board_serializers:FiguresSerializer",
        "RowSerializer": "leaderboard.api.board_serializers:RowSerializer",
        "ScopeQuery": "leaderboard.api.board_serializers:ScopeQuery",
        "ScoreSerializer": "leaderboard.api.board_serializers:ScoreSerializer",
        "ViewQuery": "leaderboard.api.board_serializers:ViewQuery",
    },
    "leaderboard.api.conventions": {
        "Plain": "PlainSerializer",
        "valid": "validated_data",
    },
    "leaderboard.api.uploads": {
        "ArchiveSerializer": "leaderboard.api.upload_serializers:ArchiveSerializer",
        "ConfirmSerializer": "leaderboard.api.upload_serializers:ConfirmSerializer",
        "DestinationSerializer": "leaderboard.api.upload_serializers:DestinationSerializer",
        "EndsSerializer": "leaderboard.api.upload_serializers:EndsSerializer",
        "GlanceSerializer": "leaderboard.api.upload_serializers:GlanceSerializer",
        "ModelReportSerializer": "leaderboard.api.upload_serializers:ModelReportSerializer",
        "ProblemSerializer": "leaderboard.api.upload_serializers:ProblemSerializer",
        "ReportSerializer": "leaderboard.api.upload_serializers:ReportSerializer",
        "UploadQuery": "leaderboard.api.upload_serializers:UploadQuery",
        "UploadSerializer": "leaderboard.api.upload_serializers:UploadSerializer",
    },
    "leaderboard.backup.folder": {
        "facts_of": "size_and_hash",
    },
    "leaderboard.client.parcel": {
        "Parcel": "StreamedArchive",
    },
    "leaderboard.client.submitting": {
        "accept": "confirm_upload",
        "follow": "wait_for_entry",
        "send": "upload_archive",
    },
    "leaderboard.forms.filters": {
        "Filter.given": "Filter.value",
        "Filter.holds": "Filter.matches_search",
        "moment": "parse_time",
    },
    "leaderboard.intake.glance": {
        "Glance": "Preflight",
        "glance": "preflight",
    },
    "leaderboard.intake.members": {
        "tidy": "normalise_path",
    },
    "leaderboard.intake.paths": {
        "Place": "PathParts",
        "is_clutter": "is_ignored_file",
        "loose": "fold_path_name",
    },
    "leaderboard.intake.zips": {
        "why_no_zip": "explain_not_a_zip",
    },
    "leaderboard.management.listening": {
        "Listener": "QueueListener",
    },
    "leaderboard.middleware": {
        "View": "leaderboard.middleware.types:View",
        "logger": "leaderboard.middleware.errors:logger",
    },
    "leaderboard.models.boards": {
        "Standing": "leaderboard.models.standings:Standing",
    },
    "leaderboard.ranking.pairs": {
        "most_telling": "most_different_cases",
    },
    "leaderboard.ranking.resampling": {
        "FEWEST_CASES": "MIN_CASES",
    },
    "leaderboard.services.additions": {
        "take_back": "remove_addition",
    },
    "leaderboard.services.archives": {
        "MOST_PARTS": "MAX_PARTS",
        "nudge_upload": "wake_intake_worker",
    },
    "leaderboard.services.background": {
        "TakenAwayError": "WorkGoneError",
        "Working": "ProgressReporter",
        "claim": "judging.queue.leases:claim",
        "move": "change_state",
        "sparing_attempt": "giving_back_after_outage",
    },
    "leaderboard.services.benchmark_removal": {
        "Holdings": "BenchmarkContents",
        "holdings": "benchmark_contents",
    },
    "leaderboard.services.boards": {
        "rubric_of": "protocol_with_board_prompts",
    },
    "leaderboard.services.carry_over": {
        "nudge_carry_over": "request_carry_over",
        "waiting_for": "submissions_to_carry_over",
    },
    "leaderboard.services.case_imports": {
        "advance": "process_import",
    },
    "leaderboard.services.changes": {
        "touch_boards": "mark_boards_changed",
    },
    "leaderboard.services.comparisons": {
        "FEWEST": "MIN_ENTRIES",
        "Line": "ComparisonRow",
        "MOST": "MAX_ENTRIES",
        "TELLING_CASES": "MOST_DIFFERENT_CASES",
    },
    "leaderboard.services.doctor": {
        "LEAST_FREE": "MIN_FREE_BYTES",
    },
    "leaderboard.services.editors": {
        "add_owner": "leaderboard.lifecycle.owners:add_owner",
        "remove_owner": "leaderboard.lifecycle.owners:remove_owner",
    },
    "leaderboard.services.entries": {
        "owed": "cases_needing_outputs",
        "owed_cases": "entry_cases_needing_outputs",
    },
    "leaderboard.services.expectations": {
        "expected_of": "expected_files_of",
        "lacking_paths": "missing_paths",
    },
    "leaderboard.services.exports": {
        "outputs_zip": "leaderboard.standings.outputs_archive:outputs_zip",
    },
    "leaderboard.services.front": {
        "front_boards": "default_boards",
        "ranked_models": "count_ranked_models",
    },
    "leaderboard.services.gallery": {
        "Grid": "ScoreGrid",
        "grid": "score_grid",
        "in_order": "sorted_cases",
    },
    "leaderboard.services.installation": {
        "alone": "site_lock",
    },
    "leaderboard.services.intake_work": {
        "advance": "process_upload",
    },
    "leaderboard.services.lifecycle": {
        "can_cancel": "leaderboard.lifecycle.cancelling:can_cancel",
        "cancel": "leaderboard.lifecycle.cancelling:cancel",
        "retry": "leaderboard.lifecycle.cancelling:retry",
    },
    "leaderboard.services.mail": {
        "check_email": "require_confirmed_email",
        "email_is_checked": "email_is_confirmed",
        "logger": "leaderboard.submissions.notifications:logger",
        "must_check_email": "must_confirm_email",
        "nudge_mail": "leaderboard.submissions.notifications:request_due_mail",
        "send_due_mail": "leaderboard.submissions.notifications:send_due_mail",
    },
    "leaderboard.services.moderation": {
        "hidden_on": "hidden_entries",
    },
    "leaderboard.services.moves": {
        "Move": "JudgeChange",
        "cancel_earlier_moves": "cancel_earlier_judge_changes",
        "cancel_move": "cancel_judge_change",
        "put_in_front": "make_live",
    },
    "leaderboard.services.operations": {
        "Line": "JudgeQueue",
        "ask_broker": "ping_broker",
        "lines": "judge_queues",
        "reachable": "reachable_services",
        "running": "running_processes",
    },
    "leaderboard.services.outputs": {
        "by_case": "outputs_by_case",
        "judgeable": "complete_cases",
        "outputs_of": "leaderboard.submissions.storing_outputs:output_rows",
        "store_outputs": "leaderboard.submissions.storing_outputs:store_outputs",
    },
    "leaderboard.services.profiles": {
        "Showing": "CategoryResult",
    },
    "leaderboard.services.publishing": {
        "describe": "update_details",
        "locked": "leaderboard.submissions.locking:lock_submission",
        "share": "set_review_link",
    },
    "leaderboard.services.quotas": {
        "check": "check_quota",
    },
    "leaderboard.services.results": {
        "floored": "lowest_score_result",
        "in_subsets": "results_by_subset",
    },
    "leaderboard.services.review": {
        "FEWEST_MODELS": "MIN_MODELS",
        "MOST_OPEN_REPORTS": "MAX_OPEN_REPORTS",
    },
    "leaderboard.services.standings": {
        "COPY": "UNCHANGED_CODE",
        "MARKS": "STATUS_CODES",
        "complete_standings": "add_missing_estimates",
    },
    "leaderboard.services.tables": {
        "Contender": "leaderboard.standings.contenders:Contender",
    },
    "leaderboard.services.tokens": {
        "MOST_TOKENS": "MAX_TOKENS",
        "user_of": "user_for_token",
    },
    "leaderboard.services.uploads": {
        "MOST_OPEN": "MAX_OPEN_UPLOADS",
        "begin": "begin_upload",
        "look_ahead": "preflight_upload",
        "planned": "plan_upload",
    },
    "leaderboard.templatetags.editrank": {
        "at": "get_item",
        "in_order": "dimension_scores",
        "keep": "hidden_query_fields",
        "labelled": "metric_scores",
        "only": "query_keeping",
        "told": "public_case_fields",
    },
    "leaderboard.throttles": {
        "TooOftenError": "RateLimitError",
        "spend": "count_request",
    },
    "leaderboard.management.base": {
        "logger": "editrank.library.progress:logger",
        "progress_bar": "editrank.library.progress:progress_bar",
        "stage_bars": "editrank.library.progress:stage_bars",
    },
    "leaderboard.services.scoring": {
        "ModelScores": "editrank.moved.wrappers.local_scoring:ModelScores",
        "score": "editrank.moved.wrappers.local_scoring:score",
    },
    "leaderboard.views.benchmarks": {
        "report": "leaderboard.views.reports:report",
    },
    "leaderboard.views.boards": {
        "SHADES": "leaderboard.views.heat_map:SHADES",
    },
    "leaderboard.views.common": {
        "CASES_A_PAGE": "leaderboard.views.scope:CASES_A_PAGE",
        "REVIEW_KEYS": "leaderboard.views.access:REVIEW_KEYS",
        "Scope": "leaderboard.views.scope:Scope",
        "attachment": "leaderboard.views.downloads:attachment",
        "check_visible": "leaderboard.views.access:check_visible",
        "latest_cases": "leaderboard.views.scope:latest_cases",
        "posted": "posted_data",
        "signed_in": "signed_in_user",
        "too_many_downloads": "leaderboard.views.downloads:too_many_downloads",
        "viewer_of": "leaderboard.views.access:viewer_of",
        "visible_benchmark": "leaderboard.views.access:visible_benchmark",
        "visible_entry": "leaderboard.views.access:visible_entry",
    },
    "leaderboard.views.manage": {
        "publish": "leaderboard.views.publish:publish",
    },
}
