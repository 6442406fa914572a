# Values for EKS, with the store in S3 and an IAM role for the gateway's service account (IRSA).
storage:
  type: s3
  s3: {bucket: acme-reviews, region: us-east-1}
  readerGroups: ["system:authenticated"]
gateway:
  serviceAccountAnnotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/reviewrun-gateway
