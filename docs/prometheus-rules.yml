# Example alert rules. The thresholds are starting points.
groups:
  - name: secondwind
    rules:
      - alert: SecondWindCannotStoreCopies
        expr: secondwind_blocked > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store failed messages. Its log and health say why."
      - alert: SecondWindHoldsDeliveries
        expr: min_over_time(secondwind_held[5m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "Failed deliveries of {{ $labels.queue }} fill the prefetch while they wait for their copies."
      - alert: SecondWindNewDeadLetters
        expr: sum by (vhost, queue, reason) (increase(secondwind_outcomes_total{outcome="parked"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} is parking messages ({{ $labels.reason }})."
      - alert: SecondWindDeadLettersDeleted
        expr: sum by (vhost, queue, reason) (increase(secondwind_evicted_total{reason!="delivery_limit"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The broker is deleting dead letters of {{ $labels.queue }} ({{ $labels.reason }}). The log says how to stop it."
      - alert: SecondWindDeadLettersUnattended
        expr: max by (vhost, name) (secondwind_depth{role="dlq"}) > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} has held dead letters for a day."
      - alert: SecondWindMostAttemptsFail
        expr: >
          sum by (vhost, queue) (rate(secondwind_attempts_seconds_count{result="failure"}[5m]))
          / sum by (vhost, queue) (rate(secondwind_attempts_seconds_count[5m])) > 0.5
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "More than half of the attempts on {{ $labels.queue }} fail."
      - alert: SecondWindRetriesAreLate
        expr: histogram_quantile(0.99, sum by (vhost, queue, le) (rate(secondwind_lateness_seconds_bucket[10m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Retries on {{ $labels.queue }} run over 30 s late, which usually means a backlog."
      - alert: SecondWindHandlersAreBehind
        expr: max by (vhost, queue) (secondwind_depth{role="error"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The dead-letter handlers of {{ $labels.queue }} fail or fall behind."
