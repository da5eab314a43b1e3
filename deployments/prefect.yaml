# The nightly and on-release deployments on a work pool. See docs/operations.md.
# EVALPAIR_WORKSPACE must be the absolute path at which the workers see the workspace.
name: evalpair
pull: [] # the flow comes from the installed package

definitions:
  common: &common
    entrypoint: evalpair.flows.judge.judge
    parameters:
      workspace: "{{ $EVALPAIR_WORKSPACE }}"
    work_pool:
      name: evalpair
      job_variables:
        env:
          DO_NOT_TRACK: "1"
          PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
          PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

deployments:
  - <<: *common
    name: nightly
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC

  - <<: *common
    name: on-release
    triggers:
      - type: event
        expect: [evalpair.model.released]
        parameters:
          # The payload goes whole: a template that names a missing key would make no run, and show no error.
          release:
            __prefect_kind: json
            value:
              __prefect_kind: jinja
              template: "{{ event.payload | tojson }}"
