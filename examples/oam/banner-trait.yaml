# A trait of your own. banner_controller.py gives each one a ConfigMap, and then says that it is ready.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bannertraits.example.com
  labels: {oam.dev/part-of: trait}
  annotations: {oam.dev/applies-to: ContainerizedWorkload}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: BannerTrait, plural: bannertraits}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Text, type: string, jsonPath: .spec.text}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [text, workloadRef]
            properties:
              text: {type: string, maxLength: 80, description: What the banner says.}
              workloadRef: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
