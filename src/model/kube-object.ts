export interface Metadata {
  name: string;
  labels?: Record<string, string>;
}

export const API_VERSION = "lightfoot.dev/v1";
