---
# AWX's own OpenStack type works as it is. The injectors are templates for AWX to render, hence !unsafe.
awx_credential_types:
  - name: Slipway DigitalOcean
    description: An API token for DigitalOcean
    inputs:
      fields:
        - {id: token, label: API token, type: string, secret: true}
      required: [token]
    injectors:
      env:
        DIGITALOCEAN_ACCESS_TOKEN: !unsafe "{{ token }}"

  - name: Slipway Scaleway
    description: An API key for one Scaleway project
    inputs:
      fields:
        - {id: access_key, label: Access key, type: string}
        - {id: secret_key, label: Secret key, type: string, secret: true}
        - {id: project_id, label: Project ID, type: string}
      required: [access_key, secret_key, project_id]
    injectors:
      env:
        SCW_ACCESS_KEY: !unsafe "{{ access_key }}"
        SCW_SECRET_KEY: !unsafe "{{ secret_key }}"
        SCW_DEFAULT_PROJECT_ID: !unsafe "{{ project_id }}"

  - name: Slipway kubeconfig
    description: One cluster's kubeconfig, with which Nodes are drained before their servers go
    inputs:
      fields:
        - {id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}
      required: [kubeconfig]
    injectors:
      file:
        template: !unsafe "{{ kubeconfig }}"
      extra_vars:
        slipway_kubeconfig: !unsafe "{{ tower.filename }}"
