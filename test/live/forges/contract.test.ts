import { keepsTheContract } from "../../forge/contract.ts";
import { useGitea } from "../support/gitea.ts";

keepsTheContract(useGitea());
