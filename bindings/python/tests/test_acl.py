import asyncio
import threading
from pathlib import Path

import pytest
import tersely
from tersely import Answer, Runner

REPAIR = 'exec("cat fixed").catch(fix("the build") && retry())'


def test_a_function_does_the_tasks_on_the_callers_thread():
    def agent(task):
        assert threading.current_thread() is threading.main_thread()
        assert task.kind == "fix" and "No such file" in task.prompt and "FAILED: why" in task.prompt
        Path("fixed").write_text("green")
        return "I made the file.\nDONE"

    outcome = Runner(agent=agent).run(REPAIR)
    assert outcome and (outcome.status, outcome.output) == ("done", "green")


@pytest.mark.parametrize("reply", ["FAILED: no idea", "Could not do it.", Answer.failed("no idea"), False, object()])
def test_an_agent_fails_a_step_by_its_words_its_answer_or_an_error(reply):
    outcome = Runner(agent=lambda _: reply).run('think("why") && exec("touch ran")')
    assert not outcome and outcome.status == "failed" and not Path("ran").exists()


def test_the_fields_of_an_agents_data_are_properties():
    runner = Runner(agent=lambda _: {"days": 3})
    assert runner.run('guess := think("how long"); exec("echo", guess.days)').output == "3\n"


def test_a_run_waits_and_another_runner_resumes_it_without_repeating_a_step():
    waiting = Runner().run('exec("echo x >> steps") && fix("it") && exec("cat steps")')
    (task,) = waiting.tasks
    assert waiting.status == "waiting" and [run.tasks for run in Runner().waiting()] == [[task.id]]
    assert Runner().resume(task.id, Answer.ok("mended")).output == "x\n"
    with pytest.raises(tersely.InputError, match="no run waits"):
        Runner().resume(task.id, Answer.ok())


def test_a_question_pauses_the_run_until_it_is_answered():
    runner = Runner(agent=lambda task: Answer.ok("blue") if "use blue" in task.prompt else Answer.question("Which?"))
    (task,) = runner.run('think("a colour")').tasks
    assert task.question == "Which?"
    assert runner.answer_question(task.id, "use blue").output == "blue"
    assert Runner().cancel(Runner().run('think("a shape")').tasks[0].id).status == "interrupted"


def test_a_fault_in_a_program_has_its_place_and_nothing_runs():
    with pytest.raises(tersely.InputError) as raised:
        Runner().run('exec("touch ran")\nbiuld()')
    assert (raised.value.code, raised.value.line) == ("unknown-method", 2) and not Path("ran").exists()
    assert "touch ran" in Runner().plan('exec("touch ran")') and not Path("ran").exists()


def test_ctrl_c_in_the_agent_runs_the_finally_steps_and_no_other_task():
    calls = []

    def agent(task):
        calls.append(task)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Runner(agent=agent).run(
            'Promise.all(fix("a"), fix("b"), fix("c")).then(exec("touch ran")).finally(exec("touch tidied"))'
        )
    assert Path("tidied").exists() and not Path("ran").exists() and len(calls) == 1


def test_concurrent_branches_call_an_async_agent_concurrently_and_cancelling_stops_them():
    async def main():
        began, both = [], asyncio.Event()

        async def agent(task):
            began.append(task)
            if len(began) % 2 == 0:
                both.set()
            await (asyncio.Future() if len(began) > 2 else both.wait())

        runner = Runner(agent=agent)
        program = 'Promise.all(think("a"), think("b"))'
        assert await runner.run_async(program)

        both.clear()
        running = asyncio.create_task(runner.run_async(program + '.finally(exec("touch tidied"))'))
        await both.wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert Path("tidied").exists()

    asyncio.run(asyncio.wait_for(main(), 60))
