---
awx_workflows:
  - name: Slipway plan, approve and provision
    description: Provision once somebody has read the plan
    survey: provision
    prompts: true
    # An approval that waits for one cluster must not hold up the other clusters.
    allow_simultaneous: true
    nodes:
      - {identifier: plan, job_template: Slipway plan, success_nodes: [approve]}
      - identifier: approve
        approval:
          name: Carry out the plan
          description: The plan is in the output and the artifacts of the job before this step.
          timeout: 86400
        success_nodes: [provision]
      - identifier: provision
        job_template: Slipway provision
        extra_data: {slipway_approved_artifact: report_provision_plan}

  - name: Slipway plan, approve and upgrade
    description: Upgrade once somebody has read the plan
    survey: upgrade
    prompts: true
    allow_simultaneous: true
    nodes:
      - {identifier: plan, job_template: Slipway upgrade, job_type: check, success_nodes: [approve]}
      - identifier: approve
        approval:
          name: Carry out the upgrade
          description: The plan is in the output and the artifacts of the job before this step.
          timeout: 86400
        success_nodes: [upgrade]
      - identifier: upgrade
        job_template: Slipway upgrade
        extra_data: {slipway_approved_artifact: report_upgrade_plan}

  - name: Slipway plan, approve and restore
    description: Restore a backup once somebody has read the plan
    survey: restore
    prompts: true
    allow_simultaneous: true
    nodes:
      - {identifier: plan, job_template: Slipway restore, job_type: check, success_nodes: [approve]}
      - identifier: approve
        approval:
          name: Carry out the restore
          description: The plan is in the output and the artifacts of the job before this step.
          timeout: 86400
        success_nodes: [restore]
      - identifier: restore
        job_template: Slipway restore
        extra_data: {slipway_approved_artifact: report_restore_plan}

  - name: Slipway throw-away cluster
    description: Provision a cluster under a new name, hold it for at most four hours, and always tear it down
    survey: throwaway
    allow_simultaneous: true
    nodes:
      - identifier: provision
        job_template: Slipway throw-away provision
        success_nodes: [use]
        failure_nodes: [teardown_after_failure]
      - identifier: use
        approval:
          name: Done with the cluster
          description: Approving, denying and the timeout all lead to its teardown. The last two also fail the workflow.
          timeout: 14400
        success_nodes: [teardown]
        failure_nodes: [teardown_after_failure]
      - {identifier: teardown, job_template: Slipway throw-away teardown}
      # AWX counts a failure that has a next node as handled, so this path has to end in a node that fails.
      - {identifier: teardown_after_failure, job_template: Slipway throw-away teardown, success_nodes: [fail]}
      - {identifier: fail, job_template: Slipway throw-away failure}
