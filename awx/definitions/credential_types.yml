---
# AWX's own OpenStack type works too, for a password. The injectors are templates for AWX to render, hence !unsafe.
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

  - name: Slipway OpenStack
    description: An application credential for OpenStack, with the cloud's certificate authority if it is private
    inputs:
      fields:
        - {id: auth_url, label: Authentication URL, type: string}
        - {id: credential_id, label: Application credential ID, type: string}
        - {id: credential_secret, label: Application credential secret, type: string, secret: true}
        - {id: ca_cert, label: Certificate authority as PEM, type: string, multiline: true}
      required: [auth_url, credential_id, credential_secret]
    injectors:
      file:
        template: !unsafe "{{ ca_cert | default('') }}"
      env:
        OS_AUTH_TYPE: v3applicationcredential
        OS_AUTH_URL: !unsafe "{{ auth_url }}"
        OS_APPLICATION_CREDENTIAL_ID: !unsafe "{{ credential_id }}"
        OS_APPLICATION_CREDENTIAL_SECRET: !unsafe "{{ credential_secret }}"
        OS_CACERT: !unsafe "{{ tower.filename if ca_cert | default('') else '' }}"

  - name: Slipway kubeconfig
    description: A kubeconfig for draining Nodes. If it has several contexts, slipway_kube_context chooses one
    inputs:
      fields:
        - {id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}
      required: [kubeconfig]
    injectors:
      file:
        template: !unsafe "{{ kubeconfig }}"
      extra_vars:
        slipway_kubeconfig: !unsafe "{{ tower.filename }}"

  - name: Slipway backup password
    description: The password with which backups are encrypted. Keep a copy outside AWX, since a restore needs it
    inputs:
      fields:
        - {id: password, label: Password, type: string, secret: true}
      required: [password]
    injectors:
      extra_vars:
        slipway_backup_password: !unsafe "{{ password }}"
