AWSTemplateFormatVersion: "2010-09-09"
Description: Makes this account trust Cairn's identity tokens, and offers roles to start with.

Parameters:
  IssuerHost:
    Type: String
  SubjectPrefix:
    Type: String
    Description: The organization and project that every subject of this installation starts with.
  PlanPolicyArn:
    Type: String
  PreviewPolicyArn:
    Type: String
  ApplyPolicyArn:
    Type: String

Conditions:
  HasPlanRole: !Not [!Equals [!Ref PlanPolicyArn, ""]]
  HasPreviewRole: !Not [!Equals [!Ref PreviewPolicyArn, ""]]
  HasApplyRole: !Not [!Equals [!Ref ApplyPolicyArn, ""]]

Resources:
  Issuer:
    Type: AWS::IAM::OIDCProvider
    Properties:
      Url: !Sub https://${IssuerHost}
      ClientIdList: [aws.workload.identity]

  # The trust policies are JSON text because a YAML key can't hold a substitution.
  PlanRole:
    Type: AWS::IAM::Role
    Condition: HasPlanRole
    Properties:
      ManagedPolicyArns: [!Ref PlanPolicyArn]
      AssumeRolePolicyDocument: !Sub |
        {"Version": "2012-10-17", "Statement": [{
          "Effect": "Allow",
          "Action": "sts:AssumeRoleWithWebIdentity",
          "Principal": {"Federated": "${Issuer}"},
          "Condition": {
            "StringEquals": {"${IssuerHost}:aud": "aws.workload.identity"},
            "StringLike": {"${IssuerHost}:sub": "${SubjectPrefix}:stack:*:operation:plan"}
          }
        }]}

  PreviewRole:
    Type: AWS::IAM::Role
    Condition: HasPreviewRole
    Properties:
      ManagedPolicyArns: [!Ref PreviewPolicyArn]
      AssumeRolePolicyDocument: !Sub |
        {"Version": "2012-10-17", "Statement": [{
          "Effect": "Allow",
          "Action": "sts:AssumeRoleWithWebIdentity",
          "Principal": {"Federated": "${Issuer}"},
          "Condition": {
            "StringEquals": {"${IssuerHost}:aud": "aws.workload.identity"},
            "StringLike": {"${IssuerHost}:sub": "preview:${SubjectPrefix}:stack:*"}
          }
        }]}

  ApplyRole:
    Type: AWS::IAM::Role
    Condition: HasApplyRole
    Properties:
      ManagedPolicyArns: [!Ref ApplyPolicyArn]
      AssumeRolePolicyDocument: !Sub |
        {"Version": "2012-10-17", "Statement": [{
          "Effect": "Allow",
          "Action": "sts:AssumeRoleWithWebIdentity",
          "Principal": {"Federated": "${Issuer}"},
          "Condition": {
            "StringEquals": {"${IssuerHost}:aud": "aws.workload.identity"},
            "StringLike": {"${IssuerHost}:sub": "${SubjectPrefix}:stack:*:operation:apply"}
          }
        }]}

Outputs:
  PlanRoleArn:
    Condition: HasPlanRole
    Value: !GetAtt PlanRole.Arn
  PreviewRoleArn:
    Condition: HasPreviewRole
    Value: !GetAtt PreviewRole.Arn
  ApplyRoleArn:
    Condition: HasApplyRole
    Value: !GetAtt ApplyRole.Arn
