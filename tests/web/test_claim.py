def test_only_a_run_that_tells_of_a_sandbox_is_called_a_sandbox_run(agent, reviewer):
    bare = {"command": "pytest", "exit_code": 0}
    for number, (run, heading) in enumerate(
        [
            (None, "No run was reported."),
            (bare, "<h3>Run\n"),
            (bare | {"network": "disabled"}, "<h3>Sandbox run\n"),
        ]
    ):
        page = reviewer.opens(agent.proposes({f"{number}.txt": "x\n"}, run=run))
        assert heading in page.text
