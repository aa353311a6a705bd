---
awx_workflows:
  - name: Slipway plan, approve and provision
    description: Provision once somebody has read the plan
    survey: provision
    prompts: true
    nodes:
      - {identifier: plan, job_template: Slipway plan, success_nodes: [approve]}
      - identifier: approve
        approval:
          name: Carry out the plan
          description: The plan is in the output and the artifacts of the job before this step.
          timeout: 86400
        success_nodes: [provision]
      - {identifier: provision, job_template: Slipway provision}

  - name: Slipway throw-away cluster
    description: Provision a cluster under a new name, hold it for at most four hours, and always tear it down
    survey: throwaway
    allow_simultaneous: true
    nodes:
      - identifier: provision
        job_template: Slipway throw-away provision
        success_nodes: [use]
        failure_nodes: [teardown]
      - identifier: use
        approval:
          name: Done with the cluster
          description: Approving, denying and the timeout all lead to its teardown.
          timeout: 14400
        always_nodes: [teardown]
      - {identifier: teardown, job_template: Slipway throw-away teardown}
