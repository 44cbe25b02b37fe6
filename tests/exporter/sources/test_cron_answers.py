"""Whether a job yields its result, by its own answers and by what current Hermes writes of it."""

from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import HOUR, MINUTE
from exporter.sources.cron.answers import AnswerVerdict, judge
from exporter.sources.cron.demo import STOCK_SYNC, add_answers, add_run, change_job
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import Watch, scrape_home, scrape_stage

FAILED, FINE = "Sync failed: PRIVATE refused the push.", "Synced PRIVATE."
REPORTS = {("cron_reports_failure", STOCK_SYNC)}

# Model-written pairs: one that reports a failure, and one that denies any.
LANGUAGES = {
    "en": ("I couldn't reach the server.", "Backup done. 0 failed, no errors."),
    "af": ("Die rugsteun het misluk.", "Klaar, geen foute nie."),
    "ar": ("فشلت المزامنة", "اكتملت المزامنة بدون أخطاء"),
    "de": ("Die Sicherung ist fehlgeschlagen.", "Sicherung fertig, keine Fehler."),
    "es": ("La sincronización falló.", "Copia terminada sin errores."),
    "fr": ("Échec de la synchronisation.", "Sauvegarde terminée, pas d'erreur."),
    "ga": ("Theip ar an sioncronú.", "Críochnaithe gan earráidí."),
    "hu": ("A mentés nem sikerült.", "A mentés hiba nélkül lefutott."),
    "it": ("Sincronizzazione non riuscita.", "Backup completato, nessun errore."),
    "ja": ("同期に失敗しました。", "バックアップ完了。エラーはありません。失敗0件。"),
    "ko": ("동기화에 실패했습니다.", "백업 완료. 오류 없음, 실패 0건."),
    "pt": ("A sincronização falhou.", "Backup concluído sem erros."),
    "ru": ("Не удалось выполнить синхронизацию.", "Готово, ошибок нет."),
    "tr": ("Eşitleme başarısız oldu.", "Yedekleme bitti, hata yok."),
    "uk": ("Помилка синхронізації.", "Готово, без помилок."),
    "vi": ("Đồng bộ thất bại", "Đã sao lưu, không có lỗi."),
    "zh": ("同步失败", "备份完成，无错误，0 个失败。"),
    "zh-hant": ("無法連線到伺服器", "備份完成，沒有錯誤。"),
}


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def watching(stage, **settings):
    stage.runner().close()
    settings = stage.settings | {"state_dir": str(stage.folder / "ours"), **settings}
    return Watch(stage.home, clock=stage.clock, processes=stage.processes, **settings)


def issues(stage):
    seen = scrape_stage(stage)
    assert "PRIVATE" not in seen.text + seen.screen
    return seen.issues()


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_failure_and_its_denial_are_told_apart(language):
    assert [judge(answer) for answer in LANGUAGES[language]] == [AnswerVerdict.FAILURE, AnswerVerdict.GOOD]


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("Uploaded 3 of 13 files, 10 failed.", "failure"),
        ("No backup today: the upload failed.", "failure"),
        ("**Error:** no such table", "failure"),
        ("Errors: no route to host", "failure"),
        ("Checked 12 sites. **Failed:** 0, errors: none", "good"),
        ("Failed logins: 0", "good"),
        ("Error rate 0.1%. Read logs/errors.log and https://a.test/failed", "good"),
        ("News\n" + "- Up\n" * 8 + "- A bank failed", "good"),
        ("a" * 160 + " failed", "good"),
        ("The job said [CRON_FAILURE] once.", "good"),
        ("[SILENT]", "silent"),
        ("Nothing failed worth telling.\n\n[SILENT]", "silent"),
        ("\n", "silent"),
    ],
)
def test_only_the_opening_of_an_answer_counts(answer, verdict):
    assert judge(answer) == verdict


@pytest.mark.parametrize(
    ("answers", "fires"),
    [
        ([FINE, FAILED, FAILED, FAILED], True),
        ([FAILED, FINE, FAILED, FAILED], False),
        ([FAILED, FAILED, FAILED, "[SILENT]"], False),
        ([FINE, "API call failed after 3 retries: PRIVATE"], True),
        ([FINE, "(No response generated)"], True),
        ([FINE, "[CRON_FAILURE]\nPRIVATE"], True),
    ],
)
def test_it_takes_three_answers_in_a_row_or_the_engines_words_once(stage, answers, fires):
    add_answers(stage, *answers)
    assert issues(stage) == (REPORTS if fires else set())


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        (f"# Cron Job: x\n\n**Job ID:** 1\n**Mode:** no_agent (script)\n\n---\n\n{FAILED}\n", True),
        (
            "# Cron Job: failed\n\n**Job ID:** 1\n**Mode:** no_agent (script)\n**Status:** silent (empty output)\n",
            False,
        ),
        (f"# Cron Job: x\r\n\r\n## Prompt\r\n\r\nx\r\n\r\n## Response\r\n\r\n{FAILED}\r\n", True),
        (f"# Cron Job: x\n\n## Prompt\n\nYesterday:\n## Response\n\n{FAILED}\n\n## Response\n\n{FINE}\n", False),
        (f"# Cron Job: x\n\n## Prompt\n\n{'a' * 600_000}\n\n## Response\n\n{FAILED}{'b' * 10**6}\n", True),
        (f"# Cron Job: x (FAILED)\n\n## Prompt\n\n## Response\n\n{FAILED}\n\n## Error\n", False),
    ],
    ids=["script", "silent script", "CRLF", "quoted", "long", "booked as failed"],
)
def test_the_answer_is_found_in_each_form_of_output(stage, text, fires):
    for minute in range(3):
        stage.write(f"cron/output/{STOCK_SYNC}/2026-12-25_11-0{minute}-00.md", text)
    stage.write(f"cron/output/{STOCK_SYNC}/notes.md", FINE)
    assert issues(stage) == (REPORTS if fires else set())


def test_the_count_outlasts_pruning_and_a_restart_and_no_text_is_stored(stage):
    add_answers(stage, FINE, *[FAILED] * 40)
    watch = watching(stage)
    assert "Cron job reports a failure: stock-sync (40 in a row)" in watch.scrape().screen
    for file in sorted(stage.home.glob("cron/output/*/*"))[:-1]:
        file.unlink()
    stage.clock.advance(MINUTE)
    stage.write(f"cron/output/{STOCK_SYNC}/2027.md", f"# Cron Job: x\n\n## Response\n\n{FAILED}")
    with closing(watch.restarted()) as watch:
        assert "(41 in a row)" in watch.scrape().screen
    assert not [file for file in stage.folder.glob("ours/*.json") if "PRIVATE" in file.read_text()]


@pytest.mark.parametrize("is_normal", [False, True])
def test_such_a_run_is_no_good_run_unless_that_is_normal(stage, is_normal):
    severity = {"cron_reports_failure:stock-sync": "ignore"} if is_normal else {}
    stage.settings |= {"cron": {"expect": {"stock-sync": "30m"}}, "severity": severity}
    add_answers(stage, FINE, FAILED, FAILED)
    seen = scrape_stage(stage)
    assert seen.issues() == (set() if is_normal else {("cron_missed", STOCK_SYNC)})
    outcome = "ok" if is_normal else "reports_failure"
    assert seen.value("hermes_cron_job_last_outcome_info", job_id=STOCK_SYNC, outcome=outcome) == 1


@pytest.mark.parametrize(
    ("answer", "logged", "fires"),
    [(FINE, "", True), ("[SILENT]", "", False), (FINE, f"Job '{STOCK_SYNC}': delivered to telegram:1", False)],
    ids=["something to say", "nothing to say", "a home chat that we cannot see"],
)
def test_a_result_with_nowhere_to_go_is_undelivered(stage, answer, logged, fires):
    stage.write(".env", "")
    change_job(stage, deliver="origin", origin=None)
    add_answers(stage, answer)
    stage.log(6 * MINUTE, logged, "cron.scheduler", "INFO")
    assert scrape_stage(stage).issues("cron") == ({("cron_undelivered", STOCK_SYNC)} if fires else set())


@pytest.mark.parametrize(
    ("reason", "word"),
    [
        ("Cron execution unverified; reconcile /PRIVATE", "run unverified"),
        ("Canonical cron unknown; no automatic re-execution", "run unverified"),
        ("cron admission identity conflict", "run unverified"),
        ("Auto-paused by scheduler: PRIVATE", "cannot run"),
        ("auto-disabled: enabled+paused contradiction", "half paused"),
        (None, None),
        ("paused from /cron", None),
        ("Created paused; awaiting operator approval.", None),
        ("PRIVATE, as it was Auto-paused by scheduler: once", None),
    ],
)
def test_only_a_pause_by_hermes_itself_is_an_issue(stage, reason, word):
    change_job(stage, enabled=False, state="paused", paused_reason=reason, last_status="error")
    assert issues(stage) == ({("cron_halted", STOCK_SYNC)} if word else set())
    assert word is None or f"Hermes paused a cron job: stock-sync ({word})" in scrape_stage(stage).screen


def test_a_fire_that_never_reached_the_runner_is_a_failure(stage):
    change_job(stage, last_status="ok", last_fire_error={"at": stage.iso(2 * MINUTE), "detail": "PRIVATE"})
    assert issues(stage) == {("cron_failed", STOCK_SYNC)}
    seen = scrape_stage(stage)
    assert "Cron job was not started" in seen.screen and seen.issue("cron_failed").since == NOW - 2 * MINUTE


@pytest.mark.parametrize("status", ["cancelled", "missed"])
def test_a_cancelled_or_missed_run_is_neither_good_nor_bad(stage, status):
    with closing(watching(stage)) as watch:
        watch.scrape()
        add_run(stage, STOCK_SYNC, status, 0)
        change_job(stage, last_status="cancelled", last_error="Cancelled: PRIVATE") if status == "cancelled" else None
        seen = watch.scrape()
    assert (seen.issues(), seen.value("hermes_cron_runs_total")) == (set(), 0)
    assert seen.value("hermes_cron_stored_runs", status=status) == 1
    assert ("stock-sync skipped a scheduled run" in seen.screen) == (status == "missed")


def test_cancelling_a_run_does_not_end_the_failure_before_it(stage):
    change_job(stage, last_status="cancelled", last_error="Cancelled: PRIVATE", failure_streak=2)
    assert issues(stage) == {("cron_failed", STOCK_SYNC)}


def test_a_missed_slot_does_not_hide_the_stuck_run_that_it_waited_for(stage):
    change_job(stage, "a41d08c6e5f7", last_run_at=None)
    add_run(stage, "a41d08c6e5f7", "running", 2.5 * HOUR)
    add_run(stage, "a41d08c6e5f7", "missed", HOUR)
    assert issues(stage) == {("cron_stuck", "a41d08c6e5f7")}


def test_the_jobs_of_a_current_home_get_their_verdicts(tmp_path):
    seen = scrape_home(copy_home("upstream-by-hand", tmp_path), now=NOW, log_timezone="UTC")
    expected = {("cron_failed", "a1b2"), ("cron_halted", "b2c3"), ("cron_failed", "d4e5")}
    assert seen.issues("cron") | seen.issues("cron_history") == expected
