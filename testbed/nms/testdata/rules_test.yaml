# For 'promtool test rules'. Instance "good" has nothing that should alert: its troubles
# are muted, or pass in time, or are leaves of the model that no rule may judge.
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="down",job="rackvane"}', values: 0x20}
      - {series: 'rackvane_ready{instance="unready"}', values: 0x20}
      - {series: 'rackvane_table_omitted{instance="large"}', values: 1x20}
      - {series: 'rackvane_role_info{instance="old",role="controller"}', values: 1x20}
      - {series: 'rackvane_topology_finding_info{instance="stuck",id="s",kind="starting",severity="warning",subject="east"}', values: 1x20}

      - series: >-
          rackvane_topology_finding_info{instance="bad",id="a",kind="lost-cable",severity="critical",
          subject="gpu04:eth0 -- leaf1:swp4",node_name="gpu04",port="eth0",remedy="Check the cable."}
        values: 1x20
      - {series: 'rackvane_topology_finding_muted{instance="bad",id="a"}', values: 0x4 1x4 0x10}
      - {series: 'rackvane_topology_finding_info{instance="newer",id="b",kind="of-a-later-release",severity="warning"}', values: _x10 1x10}

      - {series: 'up{instance="good",job="rackvane"}', values: 1x20}
      - {series: 'up{instance="good",job="another"}', values: 0x20}
      - {series: 'rackvane_ready{instance="good"}', values: 0x8 1x11}
      - {series: 'rackvane_table_omitted{instance="good"}', values: 0x20}
      - {series: 'rackvane_role_info{instance="good",role="collector"}', values: 1x20}
      - {series: 'rackvane_topology_health_critical{instance="good"}', values: 0x20}
      - {series: 'rackvane_role_info{instance="good",job="rackvane-agents",role="agent"}', values: 1x20}
      - {series: 'rackvane_topology_finding_info{instance="good",id="s",kind="starting"}', values: 1x3 stale}
      - {series: 'rackvane_topology_finding_info{instance="good",id="a",kind="fault"}', values: 1x20}
      - {series: 'rackvane_topology_finding_muted{instance="good",id="a"}', values: 1x20}
      - {series: 'rackvane_topology_node_state{instance="good",state="fault"}', values: 1x20}
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertstate="firing",instance="good"}[20m]))
        eval_time: 19m
        exp_samples: []
      - expr: count by (alertname, severity, instance) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="RackvaneDown",severity="critical",instance="down"}', value: 1}
          - {labels: '{alertname="RackvaneNotReady",severity="warning",instance="unready"}', value: 1}
          - {labels: '{alertname="RackvaneTableOmitted",severity="warning",instance="large"}', value: 1}
          - {labels: '{alertname="RackvaneNotJudged",severity="warning",instance="old"}', value: 1}
          - {labels: '{alertname="RackvaneNotJudged",severity="warning",instance="stuck"}', value: 1}
          - {labels: '{alertname="RackvaneFinding",severity="critical",instance="bad"}', value: 1}
          - {labels: '{alertname="RackvaneFinding",severity="warning",instance="newer"}', value: 1}
    alert_rule_test:
      - {alertname: RackvaneFinding, eval_time: 0m, exp_alerts: []}
      - alertname: RackvaneFinding
        eval_time: 1m
        exp_alerts:
          - exp_labels:
              {instance: bad, id: a, kind: lost-cable, severity: critical, subject: "gpu04:eth0 -- leaf1:swp4",
               node_name: gpu04, port: eth0, remedy: Check the cable.}
            exp_annotations:
              summary: "bad: lost-cable gpu04:eth0 -- leaf1:swp4"
              description: Check the cable. 'rackvane check health' says what was seen.
      - {alertname: RackvaneFinding, eval_time: 5m, exp_alerts: []} # Maintenance has begun.
