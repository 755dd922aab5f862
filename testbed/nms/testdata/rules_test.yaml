# For 'promtool test rules'. Instance "bad" has every trouble. Instance "good" has
# none that should alert: it is healthy, or recovers in time, or is an agent whose
# collector alerts for it.
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad",job="rackvane"}', values: 0x20}
      - {series: 'rackvane_ready{instance="bad"}', values: 0x20}
      - {series: 'rackvane_table_omitted{instance="bad"}', values: 1x20}
      - {series: 'rackvane_compute_device_healthy{instance="bad"}', values: 0x20}
      - {series: 'rackvane_compute_local_info{instance="bad",lldp_problem="no privilege"}', values: 1x20}
      - {series: 'rackvane_compute_member_stale{instance="bad"}', values: 1x20}
      - {series: 'rackvane_topology_node_state{instance="bad",name="gpu04",id="02:00:00:00:00:04",state="fault"}', values: 1x20}
      - {series: 'rackvane_topology_target_state{instance="bad",state="failed"}', values: 1x20}
      - {series: 'rackvane_topology_domain_stale_nodes{instance="bad"}', values: 3x20}
      - {series: 'rackvane_topology_totals_unresolved_links{instance="bad"}', values: 1x20}
      - {series: 'rackvane_qp_cache_nic_above_threshold{instance="bad"}', values: 1x20}
      - {series: 'rackvane_pool_local_info{instance="bad",reason="no ledger"}', values: 1x20}
      - {series: 'rackvane_pool_device_info{instance="bad",fault="gone"}', values: 1x20}
      - {series: 'rackvane_pool_entity_state{instance="bad",state="quarantined"}', values: 1x20}
      - {series: 'rackvane_role_info{instance="bad",role="collector"}', values: 1x20}

      - {series: 'up{instance="good",job="rackvane"}', values: 1x20}
      - {series: 'up{instance="good",job="another"}', values: 0x20}
      - {series: 'rackvane_ready{instance="good"}', values: 0x8 1x11}
      - {series: 'rackvane_table_omitted{instance="good"}', values: 0x20}
      - {series: 'rackvane_compute_device_healthy{instance="good"}', values: 1x20}
      - {series: 'rackvane_compute_local_info{instance="good",lldp_mode="native"}', values: 1x20}
      - {series: 'rackvane_compute_member_stale{instance="good"}', values: 0x20}
      - {series: 'rackvane_topology_node_state{instance="good",state="reserved"}', values: 1x20}
      - {series: 'rackvane_topology_target_state{instance="good",state="fresh"}', values: 1x20}
      - {series: 'rackvane_topology_domain_stale_nodes{instance="good"}', values: 0x20}
      - {series: 'rackvane_topology_totals_unresolved_links{instance="good"}', values: 0x20}
      - {series: 'rackvane_qp_cache_nic_above_threshold{instance="good"}', values: 1x8 0 1x9}
      - {series: 'rackvane_pool_local_info{instance="good"}', values: 1x20}
      - {series: 'rackvane_pool_device_info{instance="good",backend="simulated"}', values: 1x20}
      - {series: 'rackvane_pool_entity_state{instance="good",state="active"}', values: 1x20}
      - {series: 'rackvane_qp_cache_nic_above_threshold{instance="good",job="rackvane-agents"}', values: 1x20}
      - {series: 'rackvane_role_info{instance="good",job="rackvane-agents",role="agent"}', values: 1x20}
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertstate="firing",instance="good"}[20m]))
        eval_time: 19m
        exp_samples: []
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="RackvaneDown",severity="critical"}', value: 1}
          - {labels: '{alertname="RackvaneNotReady",severity="warning"}', value: 1}
          - {labels: '{alertname="RackvaneTableOmitted",severity="warning"}', value: 1}
          - {labels: '{alertname="RackvaneDeviceUnhealthy",severity="critical"}', value: 1}
          - {labels: '{alertname="RackvaneLLDPSilent",severity="warning"}', value: 1}
          - {labels: '{alertname="RackvaneMemberStale",severity="warning"}', value: 1}
          - {labels: '{alertname="RackvaneNodeFault",severity="critical"}', value: 1}
          - {labels: '{alertname="RackvaneTargetFailed",severity="critical"}', value: 1}
          - {labels: '{alertname="RackvaneNodesStale",severity="warning"}', value: 1}
          - {labels: '{alertname="RackvaneLinksUnresolved",severity="warning"}', value: 1}
          - {labels: '{alertname="RackvaneQPCacheThrashing",severity="warning"}', value: 1}
          - {labels: '{alertname="RackvanePoolStalled",severity="critical"}', value: 1}
          - {labels: '{alertname="RackvanePoolDeviceFault",severity="critical"}', value: 1}
          - {labels: '{alertname="RackvaneEntityQuarantined",severity="warning"}', value: 1}
    alert_rule_test:
      - {alertname: RackvaneNodeFault, eval_time: 0m, exp_alerts: []}
      - alertname: RackvaneNodeFault
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: bad, name: gpu04, id: "02:00:00:00:00:04", state: fault, severity: critical}
            exp_annotations:
              summary: "bad: Node gpu04 02:00:00:00:00:04 has failed compute"
              description: Its healthy devices are placed last. 'rackvane check health' says what failed.
