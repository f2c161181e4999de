# For `schedtui work --metrics-port 9464` on the same machine. Give each application a job of its own, so that its
# alerts name it.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: shop
    scrape_interval: 30s
    static_configs:
      - targets: ["127.0.0.1:9464"]
